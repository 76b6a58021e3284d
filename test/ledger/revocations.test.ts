import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type Db, inSlices } from '../../src/ledger/db.js';
import { LONG_STRETCH, revokedRounds, revokeRuns, RUNS_PER_SLICE } from '../../src/ledger/revocations.js';
import { readStandings } from '../../src/ledger/scores.js';
import { describeOnEachStore } from '../support/ledger.js';
import { register } from '../support/rounds.js';

const insert = (db: Db, table: any, rows: object[]) =>
  inSlices(rows, (slice) => db.insertInto(table).values(slice).execute());

const run = (id: string, implementation_id: string, more: object) => ({
  ...{ id, implementation_id, backend: 'docker', inputs: '{}', result: 'verified', evidence: '{}', created_at: 1 },
  ...more,
});

const stretches = fc.array(
  fc.tuple(
    fc.constantFrom('counted', 'revoked', 'revoked', 'pruned', 'regraded', 'unscored'),
    fc.constantFrom(1, 2, LONG_STRETCH - 1, LONG_STRETCH, 70, 199),
  ),
  { minLength: 3, maxLength: 9 },
);

describeOnEachStore('revocation', (open) => {
  test('whichever rounds are revoked, a window is the last 200 observations that count', () =>
    fc.assert(
      fc.asyncProperty(stretches, async (drawn) => {
        const db = await open();
        const rounds = drawn
          .flatMap(([state, length]) => Array<string>(length).fill(state))
          .map((state, n) => ({
            id: n + 1,
            state,
            grading: state === 'unscored' ? null : state === 'regraded' ? 2 : 1,
          }));
        const where = (...states: string[]) => rounds.filter(({ state }) => states.includes(state));
        const scored = rounds.filter(({ grading }) => grading);
        // Each is dealt less often than the one before, and has one imported observation.
        const miners = (await register(db, ['A', 'B', 'C'])).map(({ id }, n) => ({ id, every: 3 ** n }));
        const observations = miners.flatMap(({ id: registration_id, every }) =>
          [{ id: -every, grading: 1 }, ...scored, ...where('regraded').map(({ id }) => ({ id, grading: 1 }))]
            .filter(({ id }) => id % every === 0)
            .map(({ id, grading }) => ({
              registration_id,
              round_id: id,
              grading,
              payment: 1,
              reason: 'passed',
              observed_at: 0,
            })),
        );
        await insert(
          db,
          'rounds',
          rounds.map(({ id, grading }) => ({ id, grading, opened_at: 0, lease_request_id: '', phase: 'ended' })),
        );
        await insert(db, 'observations', observations);
        await insert(
          db,
          'blob_uses',
          where('counted', 'revoked', 'regraded').map(({ id }) => ({ round_id: id, hash: '' })),
        );
        await insert(
          db,
          'runs',
          scored.map(({ id, state }) =>
            run(`r${id}`, state === 'counted' ? 'good' : 'bad', { round_id: id, grading: 1, uid: 0 }),
          ),
        );
        await revokeRuns(db, 'bad', 'flawed');

        const counted = where('counted', 'regraded').map(({ id }) => id);
        expect((await readStandings(db)).map(({ window }) => window.map(({ round_id }) => round_id))).toEqual(
          miners.map(({ every }) => [-every, ...counted.filter((id) => id % every === 0)].slice(-200)),
        );
        expect(await revokedRounds(db)).toEqual(
          where('revoked')
            .map(({ id }) => id)
            .reverse(),
        );
      }),
      { numRuns: 12 },
    ));

  test("all of an implementation's runs are revoked, over several slices, and no other's", async () => {
    const db = await open();
    const count = 2 * RUNS_PER_SLICE + 50;
    const runs = Array.from({ length: count }, (_, n) => run(`r${n}`, 'bad', { created_at: Math.floor(n / 7) }));
    await insert(db, 'runs', [...runs, run('other', 'good', {})]);
    expect([await revokeRuns(db, 'bad', 'flawed'), await revokeRuns(db, 'bad', 'again')]).toEqual([count, 0]);
    expect(await db.selectFrom('runs').select('id').where('revoked_at', 'is', null).execute()).toEqual([
      { id: 'other' },
    ]);
  });
});
