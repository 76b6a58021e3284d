import type { Axon } from '../../chain/metagraph.js';
import type { Epochs } from '../../rules/epochs.js';
import type { WeightVector } from '../../rules/weights.js';
import type { DispatchError } from './metadata.js';

export interface LocalNeuron {
  hotkey: string;
  axon?: (Axon & { block: number }) | undefined;
  validatorPermit: boolean;
  stakeRao: number;
  lastUpdate: number;
  registeredBlock: number;
  weights: WeightVector;
}

export interface Parameters {
  rateLimitBlocks: number;
  versionKey: number;
  minWeights: number;
  stakeThresholdRao: number;
  commitReveal: boolean;
  revealPeriod: number;
}

export interface Commit {
  hotkey: string;
  epoch: number;
  round: number;
  ciphertext: Buffer;
}

export interface Transaction {
  hex: string;
  signer: string;
  nonce: number;
  deathBlock: number;
  call: string;
  args: unknown[];
}

/** The chain at one block. Nothing in it is changed in place, so that blocks can share their parts. */
export interface State extends Parameters {
  block: number;
  specVersion: number;
  neurons: readonly LocalNeuron[];
  epochs: Epochs;
  nonces: Readonly<Record<string, number>>;
  commits: readonly Commit[];
  included: readonly (Transaction & { error?: DispatchError | undefined })[];
}
