// The local chain's state in SCALE, as whichever metadata it was given describes it.
import { expandMetadata, Metadata, TypeRegistry } from '@polkadot/types';
import type { StorageEntry } from '@polkadot/types/primitive/types';
import { bnToU8a, compactAddLength, hexToU8a, u8aToHex } from '@polkadot/util';
import { blake2AsU8a } from '@polkadot/util-crypto/blake2';
import ipaddr from 'ipaddr.js';
import { SIGNED_EXTENSIONS } from '../../chain/link.js';
import { addressOf, verifySignature } from '../../protocol/hotkey.js';
import { type DispatchError, MAINNET_BLOCK_MS } from './metadata.js';
import type { LocalNeuron, State, Transaction } from './state.js';

const SUBTENSOR_PALLET = 7;

/** Clients read the block time from the metadata, so that constant is set to the local chain's. */
function withBlockTime(metadata: Uint8Array, blockMs: number): Buffer {
  const bytes = Buffer.from(metadata);
  const u64 = (value: number): Uint8Array => bnToU8a(value, { bitLength: 64 });
  bytes.set(u64(blockMs), bytes.indexOf(u64(MAINNET_BLOCK_MS), bytes.indexOf('SlotDuration')));
  return bytes;
}

function rawAxon({ axon }: LocalNeuron): object {
  if (!axon) return {};
  const bytes = Uint8Array.from(ipaddr.parse(axon.ip).toByteArray());
  return { block: axon.block, ip: BigInt(u8aToHex(bytes)), port: axon.port, ipType: bytes.length === 4 ? 4 : 6 };
}

export class Codec {
  readonly #registry = new TypeRegistry();
  readonly #metadata: Metadata;
  readonly #bytes: Buffer;
  readonly #storage = new Map<string, { entry: StorageEntry; read(state: State, key: unknown[]): unknown }>();

  constructor(
    metadata: Uint8Array,
    blockMs: number,
    private readonly netuid: number,
  ) {
    this.#bytes = withBlockTime(metadata, blockMs);
    this.#metadata = new Metadata(this.#registry, this.#bytes);
    this.#registry.setMetadata(this.#metadata, undefined, SIGNED_EXTENSIONS, true);
    const { query } = expandMetadata(this.#registry, this.#metadata);
    const items: Record<string, (state: State, key: unknown[]) => unknown> = {
      account: (s, [who]) => ({ nonce: s.nonces[String(who)] ?? 0 }),
      events: (s) => s.included.map(({ error }, index) => this.#eventRecord(index, error)),
      weights: (s, [, uid]) => s.neurons[Number(uid)]?.weights ?? [],
      weightsSetRateLimit: (s) => s.rateLimitBlocks,
      weightsVersionKey: (s) => s.versionKey,
      minAllowedWeights: (s) => s.minWeights,
      stakeThreshold: (s) => s.stakeThresholdRao,
      commitRevealWeightsEnabled: (s) => s.commitReveal,
      revealPeriodEpochs: (s) => s.revealPeriod,
      tempo: (s) => s.epochs.tempo,
      lastEpochBlock: (s) => s.epochs.lastEpochBlock,
      pendingEpochAt: (s) => s.epochs.pendingEpochAt,
      subnetEpochIndex: (s) => s.epochs.index,
      blocksSinceLastStep: (s) => s.epochs.blocksSinceLastStep,
    };
    for (const [name, read] of Object.entries(items)) {
      const entry = query.system?.[name] ?? query.subtensorModule?.[name];
      if (!entry) throw new Error(`The metadata has no storage item ${name}.`);
      this.#storage.set(u8aToHex(entry.keyPrefix()), { entry, read });
    }
  }

  /** Null makes a client use the item's default. */
  storage(state: State, key: string): string | null {
    const item = this.#storage.get(key.slice(0, 66));
    if (!item) return null;
    const { type } = item.entry.meta;
    const args = this.#registry
      .createType('StorageKey', key)
      .setMeta(item.entry.meta)
      .args.map((arg) => arg.toPrimitive());
    return this.#encode((type.isPlain ? type.asPlain : type.asMap.value).toNumber(), item.read(state, args));
  }

  runtimeCall(state: State, name: string, input: string): string {
    if (name === 'Metadata_metadata_versions')
      return this.#registry.createType('Vec<u32>', [this.#metadata.version]).toHex();
    if (name === 'Metadata_metadata_at_version') return `0x01${u8aToHex(compactAddLength(this.#bytes)).slice(2)}`;
    if (name !== 'SubnetInfoRuntimeApi_get_metagraph') throw new Error(`Exported method ${name} is not found`);
    if (Buffer.from(hexToU8a(input)).readUInt16LE() !== this.netuid) return '0x00';
    const method = this.#metadata.asLatest.apis
      .find((api) => api.name.eq('SubnetInfoRuntimeApi'))
      ?.methods.find((m) => m.name.eq('get_metagraph'));
    const column = <T>(cell: (neuron: LocalNeuron) => T): T[] => state.neurons.map(cell);
    return this.#encode(method?.output.toNumber() ?? 0, {
      block: state.block,
      hotkeys: column((n) => n.hotkey),
      axons: column(rawAxon),
      validatorPermit: column((n) => n.validatorPermit),
      lastUpdate: column((n) => n.lastUpdate),
      blockAtRegistration: column((n) => n.registeredBlock),
      totalStake: column((n) => n.stakeRao),
    });
  }

  /** Undefined unless its signer signed it for this chain, this runtime and its era. */
  transaction(hex: string, state: State, hashOf: (block: number) => string): Transaction | undefined {
    const { era, method, nonce, tip, signer, signature } = this.#registry.createType('Extrinsic', hex);
    const [birthBlock, deathBlock] = era.isMortalEra
      ? [era.asMortalEra.birth(state.block), era.asMortalEra.death(state.block)]
      : [0, Infinity];
    const chain = {
      specVersion: state.specVersion,
      transactionVersion: 1,
      genesisHash: hashOf(0),
      blockHash: hashOf(birthBlock),
    };
    const payload = this.#registry
      .createType('ExtrinsicPayload', { method: method.toHex(), era, nonce, tip, ...chain }, { version: 4 })
      .toU8a({ method: true });
    const address = addressOf(signer.value.toU8a());
    if (!verifySignature(address, payload.length > 256 ? blake2AsU8a(payload) : payload, signature.toU8a()))
      return undefined;
    return {
      hex,
      signer: address,
      nonce: nonce.toNumber(),
      deathBlock,
      call: method.method,
      args: method.args.map((arg) => arg.toJSON()),
    };
  }

  hashOf(extrinsic: string): string {
    return u8aToHex(blake2AsU8a(hexToU8a(extrinsic)));
  }

  #encode(type: number, value: unknown): string {
    return u8aToHex(this.#registry.createType(this.#registry.createLookupType(type), value).toU8a());
  }

  #eventRecord(index: number, error: DispatchError | undefined): Uint8Array {
    const { lookup, pallets } = this.#metadata.asLatest;
    const variantOf = (pallet: string, kind: 'events' | 'errors', name: string): { index: number; types: number[] } => {
      const type = pallets.find((p) => p.name.eq(pallet))?.[kind].unwrap().type ?? 0;
      const variant = lookup.getSiType(type).def.asVariant.variants.find((v) => v.name.eq(name));
      return {
        index: variant?.index.toNumber() ?? 0,
        types: variant?.fields.map((field) => field.type.toNumber()) ?? [],
      };
    };
    const event = variantOf('System', 'events', error ? 'ExtrinsicFailed' : 'ExtrinsicSuccess');
    const values = error
      ? [{ Module: { index: SUBTENSOR_PALLET, error: [variantOf('SubtensorModule', 'errors', error).index, 0, 0, 0] } }]
      : [];
    const data = event.types.map((type, n) => hexToU8a(this.#encode(type, values[n])));
    // The phase, the System pallet's event, and no topics.
    return Buffer.concat([
      Uint8Array.of(0),
      bnToU8a(index, { bitLength: 32 }),
      Uint8Array.of(0, event.index),
      ...data,
      Uint8Array.of(0),
    ]);
  }
}
