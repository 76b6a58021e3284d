import type { ApiDecoration } from '@polkadot/api/types';
import type { Codec, INumber, IOption } from '@polkadot/types/types';
import { bnToU8a } from '@polkadot/util';
import ipaddr from 'ipaddr.js';
import { addressOf } from '../protocol/hotkey.js';
import { UsageError } from '../rules/errors.js';

export interface Axon {
  /** IPv6 has no brackets. */
  ip: string;
  port: number;
}

export interface Neuron {
  uid: number;
  hotkey: string;
  /** Absent unless the neuron has announced an address and a port. */
  axon?: Axon | undefined;
  validatorPermit: boolean;
  stakeRao: bigint;
  lastUpdateBlock: number;
  registeredBlock: number;
}

/** A subnet at one block. The uid is the position in `neurons`. */
export interface Metagraph {
  block: number;
  ownerHotkey: string;
  neurons: Neuron[];
}

type RawAxon = Record<'ip' | 'port' | 'ipType', INumber>;

interface RawMetagraph extends Codec {
  block: INumber;
  ownerHotkey: Codec;
  hotkeys: Codec[];
  axons: RawAxon[];
  validatorPermit: Codec[];
  totalStake: INumber[];
  lastUpdate: INumber[];
  blockAtRegistration: INumber[];
}

export function axonOf({ ip, port, ipType }: RawAxon): Axon | undefined {
  const [address, bitLength] = [ip.toBigInt(), ipType.toNumber() === 6 ? 128 : 32];
  if (address === 0n || address >> BigInt(bitLength) > 0n || port.toNumber() === 0) return undefined;
  return {
    ip: ipaddr.fromByteArray([...bnToU8a(address, { bitLength, isLe: false })]).toString(),
    port: port.toNumber(),
  };
}

export async function readMetagraph(at: ApiDecoration<'promise'>, netuid: number): Promise<Metagraph> {
  const found = await at.call.subnetInfoRuntimeApi?.getMetagraph?.<IOption<RawMetagraph>>(netuid);
  if (!found?.isSome) throw new UsageError(`NETUID: the chain has no subnet ${netuid}.`);
  const raw = found.unwrap();
  const neurons = [...raw.hotkeys].map((hotkey, uid) => ({
    uid,
    hotkey: addressOf(hotkey.toU8a()),
    axon: raw.axons[uid] && axonOf(raw.axons[uid]),
    validatorPermit: raw.validatorPermit[uid]?.eq(true) ?? false,
    stakeRao: raw.totalStake[uid]?.toBigInt() ?? 0n,
    lastUpdateBlock: raw.lastUpdate[uid]?.toNumber() ?? 0,
    registeredBlock: raw.blockAtRegistration[uid]?.toNumber() ?? 0,
  }));
  return { block: raw.block.toNumber(), ownerHotkey: addressOf(raw.ownerHotkey.toU8a()), neurons };
}
