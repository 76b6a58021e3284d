import { POLICY } from './policy.js';

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The score of one registration, from its payments, oldest first. */
export function windowScore(payments: readonly number[]): number {
  const window = payments.slice(-POLICY.windowMaxSamples);
  return sum(window) / Math.max(window.length, POLICY.windowMinSamples);
}

/** Each score's share of the total, with no owner reservation. All zeros stay zeros. */
export function normalise(scores: readonly number[]): number[] {
  const total = sum(scores);
  return scores.map((score) => (total > 0 ? score / total : 0));
}

/** Weights start once any one history is long enough. */
export function enoughObservations(historyLengths: readonly number[]): boolean {
  return historyLengths.some((length) => length >= POLICY.minWeightObservations);
}
