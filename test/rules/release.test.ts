import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { band } from '../../src/rules/band.js';
import { nextLease, ON_CADENCE, PAUSED } from '../../src/rules/pacing.js';
import { payments } from '../../src/rules/payments.js';
import { deal, sampleSize } from '../../src/rules/rotation.js';
import { printable } from '../../src/rules/text.js';
import { allowanceAt, timingOf } from '../../src/rules/timing.js';
import { casesByStatus, summarise } from '../../src/rules/verdict.js';
import { vectors } from '../support/vectors.js';

describe('payments', () => {
  test("equal the reference's", () => {
    for (const vector of vectors.payments) {
      const paid = payments(vector.outcomes.map((o: any) => ({ ...o, latencyMs: o.latency_ms })));
      expect(paid.size).toBe(vector.outcomes.length);
      for (const [uid, payment] of paid) expect(payment).toBeCloseTo(vector.payments[uid], 12);
    }
  });

  test('are 0.95 to 1 for a pass and 0 otherwise, and no failing peer changes one', () => {
    const answers = fc.array(fc.record({ passed: fc.boolean(), latencyMs: fc.double() }));
    fc.assert(
      fc.property(answers, (given) => {
        const all = given.map((answer, uid) => ({ ...answer, uid }));
        const [paid, alone] = [payments(all), payments(all.filter(({ passed }) => passed))];
        return all.every(({ uid, passed }) =>
          passed
            ? paid.get(uid)! >= 0.95 && paid.get(uid)! <= 1 && paid.get(uid) === alone.get(uid)
            : paid.get(uid) === 0,
        );
      }),
    );
  });
});

describe('dealing', () => {
  test("sample sizes equal the reference's", () => {
    for (const { pool, quorum, fixed, fraction, k } of vectors.sample_size)
      expect(sampleSize(pool, quorum, fixed ?? undefined, fraction)).toBe(k);
    expect(sampleSize(9, 1)).toBe(5);
  });

  test('no miner is dealt twice in a round, or gets more than two turns ahead of another', () => {
    const shuffle = fc.infiniteStream(fc.double({ min: 0, max: 1, noNaN: true }));
    fc.assert(
      fc.property(
        fc.uniqueArray(fc.nat(300), { minLength: 2, maxLength: 40 }),
        fc.nat(),
        shuffle,
        (serving, n, randoms) => {
          const [size, turns] = [1 + (n % (serving.length - 1)), new Map(serving.map((uid) => [uid, 0]))];
          let rotation = [999];
          for (let round = 0; round < 12; round++) {
            const dealt = deal(rotation, serving, size, () => randoms.next().value);
            expect(new Set(dealt.sample).size).toBe(size);
            for (const uid of dealt.sample) turns.set(uid, turns.get(uid)! + 1);
            rotation = dealt.rotation;
          }
          expect(turns.size).toBe(serving.length);
          expect(Math.max(...turns.values()) - Math.min(...turns.values())).toBeLessThanOrEqual(2);
        },
      ),
    );
  });

  test('dealing to everyone goes in uid order and leaves the rotation alone', () => {
    expect(deal([5], [5, 1, 3], 3, Math.random)).toEqual({ sample: [1, 3, 5], rotation: [5] });
  });
});

describe('timing', () => {
  const lease = { deadline_s: 300, created_at: 0, expires_at: 0 };

  test('a miner is told no more than the lease or the operator allows, and time is left to commit', () => {
    expect(timingOf(lease, 0, 3600)).toEqual({ expiresAt: 900_000, askUntil: 840_000, deadlineS: 300 });
    expect(timingOf({ ...lease, deadline_s: 1 }, 0, 300).deadlineS).toBe(1);
    expect(timingOf(lease, 0, 20).deadlineS).toBe(20);
    expect(timingOf({ ...lease, expires_at: 100 }, 0, 300)).toEqual({
      expiresAt: 100_000,
      askUntil: 80_000,
      deadlineS: 60,
    });
  });

  test('a miner asked late is marked as given less than the deadline', () => {
    const timing = timingOf(lease, 0, 300);
    expect(allowanceAt(timing, 1000)).toEqual({ deadlineS: 300, limitMs: 310_000, short: false });
    expect(allowanceAt(timing, 800_000)).toEqual({ deadlineS: 40, limitMs: 40_000, short: true });
  });

  test('Retry-After replaces the cadence after a refusal, and only defers after a lease', () => {
    const release = { roundId: 1, rotation: [] };
    expect(nextLease(500, release)).toEqual({ nextLeaseAt: 500, why: ON_CADENCE });
    expect(nextLease(500, { ...release, deferUntil: 100 })).toEqual({ nextLeaseAt: 100, why: PAUSED });
    expect(nextLease(500, { ...release, deferUntil: 100, quorum: 1 }).nextLeaseAt).toBe(500);
    expect(nextLease(500, { ...release, deferUntil: 900, quorum: 1 }).nextLeaseAt).toBe(900);
  });
});

test('only a complete run of passes is verified, and the first failure decides the rest', () => {
  expect(summarise({ statuses: ['passed', 'passed'], numTests: 2 }).result).toBe('verified');
  expect(summarise({ statuses: ['passed'], numTests: 2 }).result).toBe('error');
  expect(summarise({ statuses: ['passed', 'timeout', 'wrong_answer'], numTests: 3 })).toMatchObject({
    result: 'inconclusive',
    numPassed: 1,
    marks: '.TW',
  });
  expect(casesByStatus('...W.')).toEqual({ passed: '1-3,5', wrong_answer: '4' });
});

test('the band is unknown for a small sample, and in band on its edges', () => {
  const settings = { BAND_LOW: 0.35, BAND_HIGH: 0.65, DIFFICULTY_SAMPLES_M: 8 };
  expect([0.34, 0.35, 0.65, 0.66].map((rate) => band(rate, 8, settings))).toEqual([
    'hard',
    'in_band',
    'in_band',
    'easy',
  ]);
  expect(band(1, 7, settings)).toBe('unknown');
});

test('outside text becomes one bounded line with no control character', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 500, size: 'max' }), (text) =>
      /^[^\p{Cc}\p{Cf}]{0,80}$/u.test(printable(text, 80)),
    ),
  );
});
