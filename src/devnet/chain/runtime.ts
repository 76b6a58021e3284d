// Subtensor's rules for weights and axons, as functions from one state to the next.
import { TypeRegistry } from '@polkadot/types';
import { bnToU8a } from '@polkadot/util';
import ipaddr from 'ipaddr.js';
import { addressOf } from '../../protocol/hotkey.js';
import { drandRoundAt, stepEpochs } from '../../rules/epochs.js';
import type { WeightVector } from '../../rules/weights.js';
import type { DispatchError } from './metadata.js';
import type { Commit, LocalNeuron, State, Transaction } from './state.js';

const SERVING_RATE_LIMIT_BLOCKS = 50;
const MAX_COMMITS_PER_EPOCH = 10;
const scale = new TypeRegistry();

const uidOf = ({ neurons }: State, hotkey: string): number => neurons.findIndex((neuron) => neuron.hotkey === hotkey);

const withNeuron = (state: State, uid: number, change: Partial<LocalNeuron>): State => ({
  ...state,
  neurons: state.neurons.map((neuron, n) => (n === uid ? { ...neuron, ...change } : neuron)),
});

const tooFast = (state: State, { lastUpdate }: LocalNeuron, block: number): boolean =>
  lastUpdate > 0 && block - lastUpdate < state.rateLimitBlocks;

/** The pool's reason not to take a transaction, in a node's words. */
export function poolError(state: State, { signer, nonce, deathBlock, call, args }: Transaction): string | undefined {
  if (nonce < (state.nonces[signer] ?? 0)) return 'Transaction is outdated';
  if (state.block + 1 >= deathBlock) return 'Transaction has an ancient birth block';
  const neuron = state.neurons[uidOf(state, signer)];
  const custom = (code: number): string => `Custom error: ${code}`;
  if (call === 'serveAxon') {
    if (!neuron) return custom(10);
    if ([0x7f000001n, 1n].includes(BigInt(args[2] as string))) return custom(11);
    if (args[3] === 0) return custom(13);
    return neuron.axon && state.block - neuron.axon.block < SERVING_RATE_LIMIT_BLOCKS ? custom(12) : undefined;
  }
  if (!neuron) return custom(19);
  if (neuron.stakeRao < state.stakeThresholdRao) return custom(1);
  if (call === 'setMechanismWeights') return tooFast(state, neuron, state.block + 1) ? custom(6) : undefined;
  return Number(args[3]) < drandRoundAt(Date.now()) ? custom(15) : undefined;
}

function setWeights(
  state: State,
  uid: number,
  uids: number[],
  values: number[],
  versionKey: number,
): State | DispatchError {
  if (uids.length !== values.length) return 'WeightVecNotEqualSize';
  if (versionKey < state.versionKey) return 'IncorrectWeightVersionKey';
  if (!state.neurons[uid]?.validatorPermit) return 'NeuronNoValidatorPermit';
  if (new Set(uids).size < uids.length) return 'DuplicateUids';
  if (uids.some((target) => target >= state.neurons.length)) return 'UidVecContainInvalidOne';
  if (uids.length < Math.min(state.minWeights, state.neurons.length)) return 'WeightVecLengthIsLow';
  const largest = Math.max(...values);
  const weights: WeightVector = uids.map((target, n) => [target, Math.round(((values[n] ?? 0) * 65_535) / largest)]);
  return withNeuron(state, uid, { weights });
}

function dispatch(state: State, { signer, call, args }: Transaction): State | DispatchError {
  const uid = uidOf(state, signer);
  const neuron = state.neurons[uid];
  if (!neuron) return 'HotKeyNotRegisteredInSubNet';
  if (call === 'serveAxon') {
    const [, , ip, port, ipType] = args as [number, number, string, number, number];
    const bytes = bnToU8a(BigInt(ip), { bitLength: ipType === 4 ? 32 : 128, isLe: false });
    return withNeuron(state, uid, {
      axon: { ip: ipaddr.fromByteArray([...bytes]).toString(), port, block: state.block },
    });
  }
  const updated = withNeuron(state, uid, { lastUpdate: state.block });
  if (call === 'setMechanismWeights') {
    if (state.commitReveal) return 'CommitRevealEnabled';
    if (tooFast(state, neuron, state.block)) return 'SettingWeightsTooFast';
    return setWeights(updated, uid, ...(args.slice(2) as [number[], number[], number]));
  }
  const [, , commit, round, version] = args as [number, number, string, number, number];
  const epoch = state.epochs.index;
  if (!state.commitReveal) return 'CommitRevealDisabled';
  if (version !== 4) return 'IncorrectCommitRevealVersion';
  if (tooFast(state, neuron, state.block)) return 'CommittingWeightsTooFast';
  if (state.commits.filter((c) => c.hotkey === signer && c.epoch === epoch).length >= MAX_COMMITS_PER_EPOCH)
    return 'TooManyUnrevealedCommits';
  return {
    ...updated,
    commits: [...state.commits, { hotkey: signer, epoch, round, ciphertext: Buffer.from(commit.slice(2), 'hex') }],
  };
}

/** Whatever is wrong with a commit, it is dropped in silence. */
function reveal(state: State, commit: Commit, open: (commit: Commit) => Uint8Array): State {
  try {
    const payload = scale.createType('(Bytes, Vec<u16>, Vec<u16>, u64)', open(commit));
    const [hotkey, ...weights] = payload.toJSON() as [string, number[], number[], number];
    if (addressOf(Buffer.from(hotkey.slice(2), 'hex')) !== commit.hotkey) return state;
    const revealed = setWeights(state, uidOf(state, commit.hotkey), ...weights);
    return typeof revealed === 'string' ? state : revealed;
  } catch {
    return state;
  }
}

export interface BlockInput {
  transactions: Transaction[];
  /** Decrypts a commit with the beacon's pulse for its round. */
  open(commit: Commit): Uint8Array;
  /** An injected fault: the error that a transaction meets, whatever the rules say. */
  forcedError(): DispatchError | undefined;
}

export function nextBlock(parent: State, { transactions, open, forcedError }: BlockInput): State {
  const block = parent.block + 1;
  let state: State = { ...parent, block, epochs: stepEpochs(parent.epochs, block), included: [] };

  for (const commit of parent.commits) {
    const lateBy = state.epochs.index - (commit.epoch + state.revealPeriod);
    if (lateBy < 0 || (lateBy === 0 && commit.round > drandRoundAt(Date.now()))) continue;
    state = {
      ...(lateBy === 0 ? reveal(state, commit, open) : state),
      commits: state.commits.filter((other) => other !== commit),
    };
  }

  for (const transaction of transactions) {
    const result = forcedError() ?? dispatch(state, transaction);
    const [after, error] = typeof result === 'string' ? [state, result] : [result];
    const nonces = { ...state.nonces, [transaction.signer]: transaction.nonce + 1 };
    state = { ...after, nonces, included: [...state.included, { ...transaction, error }] };
  }
  return state;
}
