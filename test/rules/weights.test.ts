import { expect, test } from '@jest/globals';
import { revealBlock, revealRound } from '../../src/rules/epochs.js';
import { weightsInterval, weightVector } from '../../src/rules/weights.js';

test.each([
  [
    [6, 1],
    [65535, 10922],
  ],
  [
    [10, 3],
    [65535, 19660],
  ],
  [
    [0.1, 0.2, 0.7],
    [9362, 18724, 65535],
  ],
  [
    [1, 0.5, 0.25, 0, 1e-6],
    [65535, 32768, 16384],
  ],
  [[0, 0], []],
])('the weights %j become %j, rounded half to even', (weights, expected) => {
  expect(weightVector(weights)).toEqual(expected.map((weight, uid) => [uid, weight]));
});

test('a negative weight is refused', () => expect(() => weightVector([1, -1])).toThrow('negative'));

test('weights are set every 180 blocks, or 20 past a longer rate limit', () => {
  expect([0, 100, 160, 161, 300].map(weightsInterval)).toEqual([180, 180, 180, 181, 320]);
});

test.each([
  [10, 0, 50, 0, 10, 1, 60, 35732423],
  [80, 95, 20, 0, 91, 1, 95, 35732239],
  [90, 0, 20, 20, 105, 1, 126, 35732307],
  [1000, 0, 360, 100, 1100, 1, 1360, 35733263],
  [1000, 0, 360, 358, 1358, 1, 1360, 35732231],
  [1000, 0, 360, 359, 1359, 1, 1720, 35733667],
  [1000, 0, 360, 100, 1100, 2, 1720, 35734703],
])(
  'epoch at %i, pending %i, tempo %i, %i since, head %i, period %i: block %i, round %i',
  (lastEpochBlock, pendingEpochAt, tempo, blocksSinceLastStep, head, period, block, round) => {
    expect(revealBlock({ lastEpochBlock, pendingEpochAt, tempo, blocksSinceLastStep, index: 7 }, head, period)).toBe(
      block,
    );
    expect(revealRound(block - head, 12_000, 1_800_000_000_000)).toBe(round);
  },
);
