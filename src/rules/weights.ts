import { POLICY } from './policy.js';

const U16_MAX = 65_535;

/** What is sent to the chain: each uid with a weight, in uid order. */
export type WeightVector = [uid: number, weight: number][];

function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded;
}

/** As the Python SDK does it, to the bit: through float32, with the largest as 65535 and zeros dropped. */
export function weightVector(weightsByUid: readonly number[]): WeightVector {
  if (weightsByUid.some((weight) => !(weight >= 0))) throw new RangeError('A weight cannot be negative.');
  const singles = weightsByUid.map(Math.fround);
  const largest = Math.max(...singles);
  return singles.flatMap((weight, uid): WeightVector => {
    const scaled = roundHalfToEven((weight / largest) * U16_MAX);
    return scaled > 0 ? [[uid, scaled]] : [];
  });
}

export function weightsInterval(rateLimitBlocks: number): number {
  return Math.max(POLICY.weightsIntervalBlocks, rateLimitBlocks + POLICY.rateLimitMarginBlocks);
}
