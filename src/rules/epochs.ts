// When the chain will reveal a weight commit, and which drand round unlocks it by then.

/** The chain's own bound on a tempo. */
const MAX_TEMPO = 50_400;
/** The SDK aims this many blocks past the start of the reveal epoch. */
const MARGIN_BLOCKS = 3;
const DRAND_GENESIS_S = 1_692_803_367;
const DRAND_PERIOD_S = 3;

/** A subnet's epoch state at one block. */
export interface Epochs {
  tempo: number;
  lastEpochBlock: number;
  /** An epoch that the owner has called for, or 0. */
  pendingEpochAt: number;
  index: number;
  blocksSinceLastStep: number;
}

const isDue = ({ tempo, lastEpochBlock, pendingEpochAt, blocksSinceLastStep }: Epochs, block: number): boolean =>
  (pendingEpochAt > 0 && block >= pendingEpochAt) || blocksSinceLastStep > tempo || block - lastEpochBlock >= tempo;

const epochSeenAt = (epochs: Epochs, block: number): number => epochs.index + Number(isDue(epochs, block));

/** The state after the chain has stepped through `block`. */
export function stepEpochs(before: Epochs, block: number): Epochs {
  const epochs = { ...before, blocksSinceLastStep: Math.min(before.blocksSinceLastStep, before.tempo) + 1 };
  if (!isDue(epochs, block)) return epochs;
  return { ...epochs, lastEpochBlock: block, pendingEpochAt: 0, blocksSinceLastStep: 0, index: epochs.index + 1 };
}

/** The first block of the epoch that reveals a commit which lands in the block after `head`. */
export function revealBlock(atHead: Epochs, head: number, revealPeriod: number): number {
  if (atHead.tempo === 0) throw new RangeError('The subnet has a tempo of 0, so it reveals nothing.');
  const target = epochSeenAt(stepEpochs(atHead, head + 1), head + 1) + revealPeriod;
  for (let block = head + 1, epochs = atHead; block <= head + (revealPeriod + 1) * MAX_TEMPO; block++) {
    if (epochSeenAt(epochs, block) === target) return block;
    epochs = stepEpochs(epochs, block);
  }
  throw new RangeError('The reveal epoch is out of reach.');
}

export function drandRoundAt(unixMs: number): number {
  return Math.max(1, Math.floor((unixMs / 1000 - DRAND_GENESIS_S) / DRAND_PERIOD_S));
}

export function revealRound(blocksToReveal: number, blockMs: number, nowMs: number): number {
  return drandRoundAt(nowMs + (blocksToReveal + MARGIN_BLOCKS) * blockMs);
}
