// All that setting weights depends on, read at one block.
import type { ApiPromise } from '@polkadot/api';
import type { Codec } from '@polkadot/types/types';
import type { Epochs } from '../rules/epochs.js';
import type { WeightVector } from '../rules/weights.js';
import { type Metagraph, type Neuron, readMetagraph } from './metagraph.js';

export interface Subnet extends Metagraph {
  blockHash: string;
  /** Our own neuron, if we are registered. */
  us: Neuron | undefined;
  nonce: number;
  /** Our weights as the chain holds them. */
  weights: WeightVector;
  rateLimitBlocks: number;
  versionKey: number;
  minWeights: number;
  stakeThresholdRao: bigint;
  commitReveal: boolean;
  revealPeriod: number;
  epochs: Epochs;
}

export async function readSubnet(api: ApiPromise, netuid: number, hotkey: string): Promise<Subnet> {
  const blockHash = (await api.rpc.chain.getBlockHash()).toHex();
  const at = await api.at(blockHash);
  const metagraph = await readMetagraph(at, netuid);
  const us = metagraph.neurons.find((neuron) => neuron.hotkey === hotkey);

  const stored = (item: string, ...key: unknown[]): Promise<Codec> =>
    at.query.subtensorModule?.[item]?.(...key) ?? Promise.reject(new Error(`the runtime has no storage item ${item}`));
  const items = [
    'weightsSetRateLimit',
    'weightsVersionKey',
    'minAllowedWeights',
    'commitRevealWeightsEnabled',
    'revealPeriodEpochs',
    'tempo',
    'lastEpochBlock',
    'pendingEpochAt',
    'subnetEpochIndex',
    'blocksSinceLastStep',
  ] as const;
  const [values, threshold, weights, account] = await Promise.all([
    Promise.all(items.map((item) => stored(item, netuid))),
    stored('stakeThreshold'),
    us && stored('weights', netuid, us.uid),
    at.query.system?.account?.(hotkey),
  ]);
  const number = (item: (typeof items)[number]): number => Number(values[items.indexOf(item)]?.toPrimitive());
  return {
    ...metagraph,
    blockHash,
    us,
    nonce: (account?.toJSON() as { nonce: number }).nonce,
    weights: (weights?.toJSON() ?? []) as WeightVector,
    rateLimitBlocks: number('weightsSetRateLimit'),
    versionKey: number('weightsVersionKey'),
    minWeights: Math.min(number('minAllowedWeights'), metagraph.neurons.length),
    stakeThresholdRao: BigInt(threshold.toString()),
    commitReveal: number('commitRevealWeightsEnabled') === 1,
    revealPeriod: number('revealPeriodEpochs'),
    epochs: {
      tempo: number('tempo'),
      lastEpochBlock: number('lastEpochBlock'),
      pendingEpochAt: number('pendingEpochAt'),
      index: number('subnetEpochIndex'),
      blocksSinceLastStep: number('blocksSinceLastStep'),
    },
  };
}
