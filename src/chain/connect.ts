// Subtensor, as the rest of Assay sees it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Hotkey } from '../protocol/hotkey.js';
import { type Call, type Network, serveAxonCall } from './calls.js';
import { type Inclusion, inclusionIn, send, signCall, type Signed } from './extrinsics.js';
import { Link } from './link.js';
import { type Axon, type Metagraph, readMetagraph } from './metagraph.js';
import { beaconKeyOf, type ChainSettings, endpointsOf, MAINNET_GENESIS } from './networks.js';
import { readSubnet, type Subnet } from './subnet.js';

/** A node that is not an archive cannot describe older blocks. */
const PRUNED_AFTER_BLOCKS = 256;
const STALLED_AFTER_BLOCKS = 10;

/** What became of a transaction. */
export type Fate = Inclusion | 'undecided' | 'expired' | 'displaced';

export class Chain implements Network {
  #head = { block: -1, seenAt: 0 };

  private constructor(
    private readonly link: Link,
    readonly netuid: number,
    readonly genesisHash: string,
    readonly blockMs: number,
    readonly beaconKey: string,
  ) {}

  static async connect(settings: ChainSettings, callLimitMs?: number): Promise<Chain> {
    beaconKeyOf(settings);
    const link = new Link(endpointsOf(settings), callLimitMs);
    try {
      const blockMs = await link.call(async (api) => Number(api.consts.aura?.slotDuration?.toString() ?? 12_000));
      return new Chain(link, settings.NETUID, link.genesisHash ?? '', blockMs, beaconKeyOf(settings, link.genesisHash));
    } catch (error) {
      link.close();
      throw error;
    }
  }

  get isMainnet(): boolean {
    return this.genesisHash === MAINNET_GENESIS;
  }

  /** How long to wait before looking for a new block. */
  get pollMs(): number {
    return Math.max(200, this.blockMs / 2);
  }

  ping(): Promise<boolean> {
    return this.link.call((api) => api.rpc.system.health()).then(Boolean, () => false);
  }

  async metagraph(): Promise<Metagraph> {
    return this.#advancing(
      await this.link.call(async (api) => readMetagraph(await api.at(await api.rpc.chain.getBlockHash()), this.netuid)),
    );
  }

  async subnet(hotkey: string): Promise<Subnet> {
    return this.#advancing(await this.link.call((api) => readSubnet(api, this.netuid, hotkey)));
  }

  /** A node that has lost sync still answers, and weights would never come due on it. */
  #advancing<T extends Metagraph>(state: T): T {
    if (state.block > this.#head.block) this.#head = { block: state.block, seenAt: performance.now() };
    if (performance.now() - this.#head.seenAt <= Math.max(STALLED_AFTER_BLOCKS * this.blockMs, this.link.callLimitMs))
      return state;
    this.link.reset();
    throw new Error(`the node is stuck at block ${state.block}`);
  }

  async sign(call: Call, hotkey: Hotkey, at: Subnet): Promise<Signed> {
    // After a runtime upgrade, a signature made with the old version and metadata would be refused.
    const stale = await this.link.call(
      async (api) => !(await api.rpc.state.getRuntimeVersion()).specVersion.eq(api.runtimeVersion.specVersion),
    );
    if (stale) this.link.reset();
    return this.link.call((api) => signCall(api, call, hotkey, at, this.blockMs));
  }

  /** Resolves to why the pool refused it, if it did. */
  send({ hex }: Signed): Promise<string | undefined> {
    return this.link.call((api) => send(api, hex));
  }

  /** Judged from the chain's state alone, so that it holds after a crash or a lost reply. */
  async fateOf({ hash, nonce, birthBlock, deathBlock }: Signed, now: Subnet): Promise<Fate> {
    if (now.nonce <= nonce) {
      if (now.block < deathBlock) return 'undecided';
      const final = await this.link.call(async (api) =>
        api.rpc.chain.getHeader(await api.rpc.chain.getFinalizedHead()),
      );
      return final.number.toNumber() >= deathBlock ? 'expired' : 'undecided';
    }
    // Only a success moves the last update, so that block is the first place to look.
    const updated = now.us?.lastUpdateBlock ?? 0;
    const era = Array.from({ length: Math.min(now.block, deathBlock) - birthBlock }, (_, n) => birthBlock + 1 + n);
    for (const block of era.toSorted((a, b) => Number(b === updated) - Number(a === updated))) {
      const found = await this.link
        .call((api) => inclusionIn(api, block, hash, block === updated))
        .catch((error: unknown) => {
          if (now.block - block < PRUNED_AFTER_BLOCKS) throw error;
        });
      if (found) return found;
    }
    return 'displaced';
  }

  /** Announces an axon, unless the chain has it already, and waits for inclusion. */
  async serveAxon(hotkey: Hotkey, axon: Axon): Promise<void> {
    const before = await this.subnet(hotkey.address);
    if (before.us?.axon?.ip === axon.ip && before.us.axon.port === axon.port) return;
    const signed = await this.sign(serveAxonCall(this.netuid, axon), hotkey, before);
    let failure = await this.send(signed);
    while (!failure) {
      await sleep(this.pollMs);
      const fate = await this.fateOf(signed, await this.subnet(hotkey.address));
      if (fate === 'undecided') continue;
      failure = typeof fate === 'string' ? `the transaction was ${fate}` : fate.error;
      if (!failure) return;
    }
    throw new Error(`The chain did not take the axon: ${failure}.`);
  }

  close(): void {
    this.link.close();
  }
}
