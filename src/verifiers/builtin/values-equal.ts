import type { ExactValue } from '../../protocol/exact-json.js';

const TOLERANCE = 1e-6;

const isNumber = (value: ExactValue | undefined): value is bigint | number =>
  typeof value === 'bigint' || typeof value === 'number';

function numbersEqual(a: bigint | number, b: bigint | number): boolean {
  if (typeof a === 'bigint' && typeof b === 'bigint') return a === b;
  const [x, y] = [Number(a), Number(b)];
  // An integer too large for a double is not infinity.
  if (!Number.isFinite(x) || !Number.isFinite(y)) return a === b;
  return Math.abs(x - y) <= Math.max(TOLERANCE * Math.max(Math.abs(x), Math.abs(y)), TOLERANCE);
}

/** Integers match exactly, other numbers within a millionth, and booleans only booleans. No depth overflows it. */
export function valuesEqual(first: ExactValue, second: ExactValue): boolean {
  const pairs: [ExactValue, ExactValue | undefined][] = [[first, second]];
  for (let pair = pairs.pop(); pair; pair = pairs.pop()) {
    const [a, b] = pair;
    if (Array.isArray(a)) {
      if (!Array.isArray(b) || a.length !== b.length) return false;
      a.forEach((item, index) => pairs.push([item, b[index]]));
    } else if (a instanceof Map) {
      if (!(b instanceof Map) || a.size !== b.size) return false;
      for (const [key, member] of a) pairs.push([member, b.get(key)]);
    } else if (isNumber(a) && isNumber(b) ? !numbersEqual(a, b) : a !== b) {
      return false;
    }
  }
  return true;
}
