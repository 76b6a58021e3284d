// The calls that Assay makes, and what the chain would hold against them.
import { bnToU8a, compactAddLength, compactToU8a, u8aConcat, u8aToHex } from '@polkadot/util';
import ipaddr from 'ipaddr.js';
import { revealBlock, revealRound } from '../rules/epochs.js';
import type { WeightVector } from '../rules/weights.js';
import type { Axon } from './metagraph.js';
import type { Subnet } from './subnet.js';
import { encrypt } from './timelock.js';

/** What the Python SDK 10.5.0 sends. */
export const VERSION_KEY = 10_005_000;
const COMMIT_REVEAL_VERSION = 4;
const MAX_COMMIT_BYTES = 5000;
const MECHANISM = 0;
const AXON_PROTOCOL = 4;

/** A call of the subtensor pallet. */
export type Call = [name: string, ...args: unknown[]];

/** A commit is checked only when it is revealed, and then dropped in silence, so these are checked before. */
export function whyRefused({ us, ownerHotkey, ...subnet }: Subnet, vector?: WeightVector): string | undefined {
  if (!us) return 'the hotkey is not registered on the subnet';
  if (us.hotkey !== ownerHotkey && !us.validatorPermit) return 'the hotkey has no validator permit';
  if (us.hotkey !== ownerHotkey && us.stakeRao < subnet.stakeThresholdRao)
    return "the hotkey's stake is below the chain's threshold";
  if (subnet.versionKey > VERSION_KEY)
    return `the subnet wants version key ${subnet.versionKey}, and this release sends ${VERSION_KEY}`;
  if (!vector) return undefined;
  if (vector.length < subnet.minWeights)
    return `the subnet wants ${subnet.minWeights} weights, and only ${vector.length} miners have a score`;
  // The ciphertext adds 244 bytes to the plaintext.
  const tooLong = subnet.commitReveal && commitPlaintext(new Uint8Array(32), vector).length + 244 > MAX_COMMIT_BYTES;
  return tooLong ? `${vector.length} weights do not fit in a commit` : undefined;
}

const columnsOf = (vector: WeightVector): number[][] => [
  vector.map(([uid]) => uid),
  vector.map(([, weight]) => weight),
];

export function commitPlaintext(publicKey: Uint8Array, vector: WeightVector): Uint8Array {
  const lists = columnsOf(vector).flatMap((list) => [
    compactToU8a(list.length),
    ...list.map((n) => bnToU8a(n, { bitLength: 16 })),
  ]);
  return u8aConcat(compactAddLength(publicKey), ...lists, bnToU8a(VERSION_KEY, { bitLength: 64 }));
}

export interface Network {
  netuid: number;
  blockMs: number;
  beaconKey: string;
}

/** The plain call, or a timelocked commit and the block from which the chain reveals it. */
export function weightsCall(
  { netuid, blockMs, beaconKey }: Network,
  subnet: Subnet,
  publicKey: Uint8Array,
  vector: WeightVector,
): { call: Call; revealBlock: number | null } {
  if (!subnet.commitReveal)
    return { call: ['setMechanismWeights', netuid, MECHANISM, ...columnsOf(vector), VERSION_KEY], revealBlock: null };
  const block = revealBlock(subnet.epochs, subnet.block, subnet.revealPeriod);
  const round = revealRound(block - subnet.block, blockMs, Date.now());
  // As hex, since bare bytes would be read as already having a length prefix.
  const commit = u8aToHex(encrypt(commitPlaintext(publicKey, vector), round, beaconKey));
  return {
    call: ['commitTimelockedMechanismWeights', netuid, MECHANISM, commit, round, COMMIT_REVEAL_VERSION],
    revealBlock: block,
  };
}

export function serveAxonCall(netuid: number, { ip, port }: Axon): Call {
  const bytes = Uint8Array.from(ipaddr.parse(ip).toByteArray());
  return [
    'serveAxon',
    netuid,
    VERSION_KEY,
    BigInt(u8aToHex(bytes)),
    port,
    bytes.length === 4 ? 4 : 6,
    AXON_PROTOCOL,
    0,
    0,
  ];
}
