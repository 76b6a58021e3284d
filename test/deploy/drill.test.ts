import { expect, test } from '@jest/globals';
import { type Planned, runDrill } from '../../drill/run.js';
import { scratchDir } from '../support/parts.js';

const planOf = (...faults: [Planned['fault'], string][]) =>
  faults.map(([fault, moment]) => ({ fault, moment, jitter: 0.5 }));

test.each([
  [
    false,
    planOf(
      ['kill worker', 'after commit'],
      ['kill Temporal', 'asking'],
      ['lose reply', 'after lease'],
      ['kill both', 'before feedback'],
    ),
  ],
  [
    true,
    planOf(
      ['kill worker', 'after lease'],
      ['chain away', 'asking'],
      ['lose reply', 'after commit'],
      ['kill worker', 'grading'],
    ),
  ],
])(
  'a short drill loses nothing (with a Temporal server of its own: %s)',
  async (ownTemporal, plan) => {
    const outcome = await runDrill({ dir: scratchDir(), plan, ownTemporal, image: undefined, say() {} });
    expect(outcome.violations).toEqual([]);
    // One round can meet several faults.
    expect([outcome.resumedS.length, outcome.rounds > 1]).toEqual([plan.length, true]);
  },
  400_000,
);
