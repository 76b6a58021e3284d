// A one-subnet chain in memory: blocks by the clock, a transaction pool, and a drand beacon of its own.
import { randomBytes } from 'node:crypto';
import { bls12_381 as bls } from '@noble/curves/bls12-381.js';
import { decrypt, roundPoint } from '../../chain/timelock.js';
import type { DispatchError } from './metadata.js';
import { nextBlock, poolError } from './runtime.js';
import type { LocalNeuron, Parameters, State, Transaction } from './state.js';

const FIRST_BLOCK = 1000;
const KEPT_BLOCKS = 4096;
const FINALITY_LAG_BLOCKS = 2;

const PARAMETERS: Parameters = {
  rateLimitBlocks: 100,
  versionKey: 0,
  minWeights: 1,
  stakeThresholdRao: 1e9,
  commitReveal: true,
  revealPeriod: 1,
};

export type NewNeuron = Pick<LocalNeuron, 'hotkey'> & Partial<LocalNeuron>;

const neuronOf = (given: NewNeuron, block: number): LocalNeuron => {
  return { validatorPermit: false, stakeRao: 0, lastUpdate: block, registeredBlock: block, weights: [], ...given };
};

export interface ChainOptions extends Partial<Parameters> {
  neurons: NewNeuron[];
  blockMs: number;
  tempo?: number;
  genesisHash?: string;
}

export class LocalChain {
  /** Faults to inject: a pool that no block takes from, errors for the next transactions, and reveals that fail. */
  readonly faults = { holdPool: false, errors: [] as DispatchError[], loseReveals: false };
  /** The latest transactions that blocks took. */
  readonly history: State['included'][number][] = [];
  readonly beaconKey: string;
  head: State;
  readonly #genesisHash: string;
  readonly #beaconSecret = bls.utils.randomSecretKey();
  readonly #blocks = new Map<number, State>();
  readonly #startedAt = Date.now();
  readonly #timer: NodeJS.Timeout;
  #pool: Transaction[] = [];
  #changes: ((state: State) => State)[] = [];

  constructor({ neurons, blockMs, tempo = 60, genesisHash, ...parameters }: ChainOptions) {
    this.#genesisHash = genesisHash ?? `0x${randomBytes(32).toString('hex')}`;
    this.beaconKey = bls.shortSignatures.getPublicKey(this.#beaconSecret).toHex();
    const epochs = { tempo, lastEpochBlock: FIRST_BLOCK, pendingEpochAt: 0, index: 0, blocksSinceLastStep: 0 };
    const contents = {
      neurons: neurons.map((given) => neuronOf(given, 0)),
      epochs,
      nonces: {},
      commits: [],
      included: [],
    };
    this.head = { ...PARAMETERS, ...parameters, block: FIRST_BLOCK, specVersion: 1, ...contents };
    this.#blocks.set(FIRST_BLOCK, this.head);
    // It catches up after a stall, since a reveal round is predicted from the block time.
    this.#timer = setInterval(() => {
      while (this.head.block < FIRST_BLOCK + Math.floor((Date.now() - this.#startedAt) / blockMs)) this.#produce();
    }, blockMs);
  }

  /** A hash ends in its block's number, so none has to be stored. */
  hashOf(block: number): string {
    return block === 0 ? this.#genesisHash : this.#genesisHash.slice(0, -8) + block.toString(16).padStart(8, '0');
  }

  numberOf(hash?: string | null): number {
    return hash ? (hash === this.#genesisHash ? 0 : parseInt(hash.slice(-8), 16)) : this.head.block;
  }

  get finalised(): number {
    return this.head.block - FINALITY_LAG_BLOCKS;
  }

  at(block: number): State {
    const state = this.#blocks.get(Math.max(block, FIRST_BLOCK));
    if (!state) throw new Error(`State already discarded for block ${block}`);
    return state;
  }

  /** Returns the node's error if the pool refuses it. */
  submit(transaction: Transaction): { code: number; message: string; data?: string } | undefined {
    const twin = this.#pool.find(({ signer, nonce }) => signer === transaction.signer && nonce === transaction.nonce);
    if (twin)
      return twin.hex === transaction.hex
        ? { code: 1013, message: 'Transaction Already Imported' }
        : { code: 1014, message: 'Priority is too low' };
    const data = poolError(this.head, transaction);
    if (data) return { code: 1010, message: 'Invalid Transaction', data };
    this.#pool.push(transaction);
    return undefined;
  }

  /** Changes parameters, or upgrades the runtime, in the next block. */
  configure(change: Partial<Parameters & Pick<State, 'specVersion'>>): Promise<void> {
    return this.#inNextBlock((state) => ({ ...state, ...change }));
  }

  /** Changes a neuron in the next block. A new hotkey is a new registration, and weights on its uid are cleared. */
  update(uid: number, change: Partial<LocalNeuron>): Promise<void> {
    return this.#inNextBlock((state) => {
      const { hotkey } = change;
      const neurons = state.neurons.map((n) => ({
        ...n,
        weights: n.weights.map(([to, weight]): [number, number] => [to, hotkey && to === uid ? 0 : weight]),
      }));
      neurons[uid] = hotkey
        ? neuronOf({ ...change, hotkey }, state.block)
        : { ...(neurons[uid] as LocalNeuron), ...change };
      return { ...state, neurons };
    });
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #inNextBlock(change: (state: State) => State): Promise<void> {
    return new Promise((resolve) => this.#changes.push((state) => (resolve(), change(state))));
  }

  #produce(): void {
    const { faults, head } = this;
    this.#pool = this.#pool.filter(({ deathBlock }) => head.block + 1 < deathBlock);
    const transactions = faults.holdPool
      ? []
      : this.#pool.filter(({ signer, nonce }) => nonce === (head.nonces[signer] ?? 0));
    this.#pool = this.#pool.filter((transaction) => !transactions.includes(transaction));
    const produced = nextBlock(head, {
      transactions,
      open: ({ ciphertext, round }) => {
        const pulse = bls.shortSignatures.sign(roundPoint(faults.loseReveals ? 0 : round), this.#beaconSecret);
        return decrypt(ciphertext, pulse.toBytes());
      },
      forcedError: () => faults.errors.shift(),
    });
    this.head = this.#changes.splice(0).reduce((state, change) => change(state), produced);
    this.#blocks.set(this.head.block, this.head);
    this.#blocks.delete(this.head.block - KEPT_BLOCKS);
    this.history.push(...this.head.included);
    this.history.splice(0, this.history.length - KEPT_BLOCKS);
  }
}
