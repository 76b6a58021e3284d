// Signing a transaction, sending it, and finding out what became of it.
import type { ApiPromise } from '@polkadot/api';
import type { DispatchError, EventRecord } from '@polkadot/types/interfaces';
import type { Codec } from '@polkadot/types/types';
import { u8aConcat } from '@polkadot/util';
import type { Hotkey } from '../protocol/hotkey.js';
import { codeOf, messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Call } from './calls.js';
import type { Subnet } from './subnet.js';

/** Marks a signature as sr25519. */
const SR25519 = Uint8Array.of(1);
const INVALID_TRANSACTION = '1010';
/** The node has seen this transaction, or another with its nonce. */
const ALREADY_SEEN = ['1012', '1013', '1014'];

const POOL_ERRORS: Record<string, string> = {
  0: 'a coldkey swap is announced',
  1: 'the stake is below the threshold',
  3: 'there is no such subnet',
  6: 'the weights rate limit has not passed',
  10: 'the hotkey is not registered',
  11: 'the IP address is not allowed',
  12: 'the serving rate limit has not passed',
  13: 'the port is 0',
  15: 'the reveal round has already passed',
  19: 'the hotkey is not registered',
  21: 'a coldkey swap is disputed',
};

export interface Signed {
  hex: string;
  hash: string;
  nonce: number;
  birthBlock: number;
  /** It can be included only before this block. */
  deathBlock: number;
}

/** Short, so that a commit lands in the epoch that it was made for or not at all; but never under ten seconds. */
const eraBlocks = (blockMs: number): number => 2 ** Math.ceil(Math.log2(Math.max(16, 10_000 / blockMs)));

export async function signCall(
  api: ApiPromise,
  [name, ...args]: Call,
  hotkey: Hotkey,
  at: Subnet,
  blockMs: number,
): Promise<Signed> {
  const extrinsic = api.tx.subtensorModule?.[name]?.(...args);
  if (!extrinsic) throw new Error(`the runtime has no call ${name}`);
  const { nonce, block, blockHash } = at;
  const period = eraBlocks(blockMs);
  const { address, publicKey } = hotkey;
  const pair = {
    address,
    publicKey,
    addressRaw: publicKey,
    sign: (payload: Uint8Array) => u8aConcat(SR25519, hotkey.sign(payload)),
  };
  await extrinsic.signAsync(pair, {
    nonce,
    blockHash,
    era: api.createType('ExtrinsicEra', { current: block, period }),
  });
  return { hex: extrinsic.toHex(), hash: extrinsic.hash.toHex(), nonce, birthBlock: block, deathBlock: block + period };
}

/** Resolves to why the pool refused it, if it did. Any other failure leaves its fate open, and throws. */
export async function send(api: ApiPromise, hex: string): Promise<string | undefined> {
  try {
    await api.rpc.author.submitExtrinsic(hex);
    return undefined;
  } catch (error) {
    if (ALREADY_SEEN.includes(codeOf(error) ?? '')) return undefined;
    if (codeOf(error) !== INVALID_TRANSACTION) throw error;
    return POOL_ERRORS[/Custom error: (\d+)/.exec(messageOf(error))?.[1] ?? ''] ?? printable(messageOf(error));
  }
}

export interface Inclusion {
  block: number;
  /** The name of its dispatch error. Being in a block is not success. */
  error?: string;
}

/** `succeeded` spares reading the events, which a node keeps for only a few hundred blocks. */
export async function inclusionIn(
  api: ApiPromise,
  block: number,
  hash: string,
  succeeded: boolean,
): Promise<Inclusion | undefined> {
  const blockHash = await api.rpc.chain.getBlockHash(block);
  const index = (await api.rpc.chain.getBlock(blockHash)).block.extrinsics.findIndex((found) => found.hash.eq(hash));
  if (index < 0) return undefined;
  if (succeeded) return { block };
  const at = await api.at(blockHash);
  const events = (await at.query.system?.events?.<Codec & EventRecord[]>()) ?? [];
  const failed = events.find(
    ({ phase, event }) =>
      phase.isApplyExtrinsic && phase.asApplyExtrinsic.eq(index) && event.method === 'ExtrinsicFailed',
  );
  const cause = failed?.event.data[0] as DispatchError | undefined;
  if (!cause) return { block };
  return { block, error: printable(cause.isModule ? at.registry.findMetaError(cause.asModule).name : cause.type) };
}
