import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { attemptsOf, freezeCommit, seatMiners, seatsOf, storeAttempt } from '../../src/ledger/attempts.js';
import type { Db } from '../../src/ledger/db.js';
import { bindLedger } from '../../src/ledger/identity.js';
import { scoreRound } from '../../src/ledger/observations.js';
import { ledgerFile, openLedger } from '../../src/ledger/open.js';
import { isServing, syncRegistrations } from '../../src/ledger/registrations.js';
import { endRound, openRound, updateRound } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import { latestSubmissions, openSubmission } from '../../src/ledger/submissions.js';
import { enoughObservations } from '../../src/rules/window.js';
import { describeOnEachStore } from '../support/ledger.js';
import { scratchDir } from '../support/parts.js';
import { playRound, register } from '../support/rounds.js';
import { vectors } from '../support/vectors.js';

const payments = async (db: Db) => (await readStandings(db)).map(({ window }) => window.map(({ payment }) => payment));

/** SQLite's errors come from outside the test's realm, so `toThrow` does not know them. */
const refusal = (work: Promise<unknown>) =>
  work.then(
    () => 'accepted',
    (error) => error.message,
  );

/** The latency behind the fastest at which a pass is paid this much. */
const latencyFor = (payment: number) => 1 - 180_000 * Math.log2(Math.max(1e-300, (payment - 0.95) / 0.05));

describeOnEachStore('the ledger', (open) => {
  test("260 rounds of hotkey changes and absences give the reference's scores at every checkpoint", async () => {
    const db = await open();
    const { rounds, checkpoints } = vectors.score_window;
    for (const { round, hotkeys, serving, payments: paid } of rounds) {
      // The last uid always passes at once, so that any payment can be had from a latency.
      await register(db, [...hotkeys, 'pacemaker'], [...serving, hotkeys.length]);
      const plays = Object.entries<number>(paid).map(([uid, payment]) => ({
        uid: Number(uid),
        ...(payment > 0 ? { latencyMs: latencyFor(payment) } : { fault: 'deadline' as const }),
      }));
      await playRound(db, [...plays, { uid: hotkeys.length, latencyMs: 1 }]);
      const checkpoint = checkpoints.find((c: any) => c.after_round === round);
      if (!checkpoint) continue;
      const standings = (await readStandings(db)).slice(0, -1);
      const total = standings.reduce((sum, { weight }) => sum + weight, 0) || 1;
      expect(standings.map(({ window }) => window.length)).toEqual(checkpoint.history_lengths);
      expect(standings.map(({ score }) => score)).toEqual(
        checkpoint.scores.map((score: number) => expect.closeTo(score, 12)),
      );
      expect(standings.map(({ weight }) => weight / total)).toEqual(
        checkpoint.weights.map((weight: number) => expect.closeTo(weight, 12)),
      );
      expect(enoughObservations(checkpoint.history_lengths)).toBe(checkpoint.enough_observations);
    }
  });

  test('a hotkey that comes back starts again, and a lagging node changes nothing', async () => {
    const db = await open();
    await register(db, ['a']);
    await playRound(db, [{ uid: 0 }]);
    await syncRegistrations(db, 0, [{ uid: 0, hotkey: 'older', endpoint: null }]);
    expect(await payments(db)).toEqual([[1]]);
    await register(db, ['b']);
    await register(db, ['a']);
    expect(await payments(db)).toEqual([[]]);
  });

  test('an observation belongs to the registration that was dealt, and an excused miner has none', async () => {
    const db = await open();
    await register(db, ['leaves', 'excused', 'stays']);
    const { id } = await playRound(db, [{ uid: 0 }, { uid: 1, excuse: 'short_deadline' }, { uid: 2 }], {
      score: false,
    });
    await register(db, ['newcomer', 'excused', 'stays']);
    await Promise.all([1, 2, 3].map(() => scoreRound(db, { roundId: id, grading: 1 })));
    expect(await payments(db)).toEqual([[], [], [1]]);
  });

  test('the first attempt stands, and nothing changes a frozen set', async () => {
    const db = await open();
    await openRound(db, 1);
    await seatMiners(db, 1, (await register(db, ['a', 'b'])).filter(isServing));
    const [a, b] = await seatsOf(db, 1);
    const attempt = (error: string) => ({ latencyMs: 1, answer: { fault: 'deadline' as const, error } });
    await storeAttempt(db, a!, attempt('first'));
    await storeAttempt(db, a!, attempt('second'));
    expect(await refusal(freezeCommit(db, 1, 'c'))).toContain('have not been asked');
    await storeAttempt(db, b!, attempt('only'));
    expect(await freezeCommit(db, 1, 'c')).toEqual(await freezeCommit(db, 1, 'c'));
    expect((await attemptsOf(db, 1)).map(({ error }) => error)).toEqual(['first', 'only']);
    expect(await refusal(storeAttempt(db, a!, attempt('late')))).toContain('frozen');
    expect(await refusal(freezeCommit(db, 1, 'another'))).toContain('written once');
    expect(await refusal(db.updateTable('attempts').set({ error: '' }).execute())).toContain('append-only');
  });

  test('a request id is kept until the service answers it definitely', async () => {
    const db = await open();
    const ids: string[] = [];
    for (const outcome of ['unreachable', 'unavailable', 'paced', 'empty'] as const) {
      const round = await openRound(db, ids.length + 1);
      ids.push(round.lease_request_id);
      await endRound(db, round.id, outcome, '');
    }
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 0, 3]);
    expect(await refusal(updateRound(db, 1, { lease_request_id: 'x' }))).toContain('written once');
  });

  test('it binds to one chain, subnet and hotkey', async () => {
    const [db, binding] = [await open(), { genesis_hash: '0x1', netuid: 5, hotkey: 'a' }];
    await bindLedger(db, binding);
    await bindLedger(db, binding);
    await expect(bindLedger(db, { ...binding, netuid: 6 })).rejects.toThrow('NETUID: this ledger belongs to netuid 5');
  });

  test('only one weight submission can be undecided', async () => {
    const db = await open();
    await Promise.allSettled([1, 2].map(() => openSubmission(db, { vector: '[]', signed: '{}', reveal_block: null })));
    expect(await latestSubmissions(db, 9)).toHaveLength(1);
  });
});

test.each([
  ['lacks its last byte', (file: string) => truncateSync(file, readFileSync(file).length - 1)],
  ['is not a database', (file: string) => writeFileSync(file, Buffer.alloc(4096, 'x'))],
])('a ledger that %s is refused by name, and not changed', async (_, damage) => {
  const dataDir = scratchDir();
  await (await openLedger({ dataDir })).destroy();
  damage(ledgerFile(dataDir));
  const before = readFileSync(ledgerFile(dataDir));
  await expect(openLedger({ dataDir })).rejects.toThrow(ledgerFile(dataDir));
  expect(readFileSync(ledgerFile(dataDir)).equals(before)).toBe(true);
});
