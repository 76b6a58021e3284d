import { expect, test } from '@jest/globals';
import { getRound, updateRound } from '../../src/ledger/rounds.js';
import { explain } from '../../src/reports/explain.js';
import { roundReport } from '../../src/reports/rounds.js';
import { describeOnEachStore } from '../support/ledger.js';
import { playRound, register } from '../support/rounds.js';

describeOnEachStore('explaining', (open) => {
  test('gives the cause of each zero, and the rounds that were our fault', async () => {
    const db = await open();
    await register(db, ['A', 'B']);
    await playRound(db, [{ uid: 0 }, { uid: 1 }]);
    await playRound(db, [{ uid: 1, statuses: ['passed', 'wrong_answer'], detail: '5' }]);
    await playRound(db, [{ uid: 1, statuses: ['timeout'] }]);
    await playRound(db, [{ uid: 1, fault: 'http_status', error: 'HTTP 500' }]);
    await playRound(db, [{ uid: 1, fault: 'deadline', excuse: 'our_outage' }]);
    await register(db, ['A', 'B'], [0]);
    await playRound(db, [{ uid: 0 }]);

    const explained = await explain(db, '1');
    expect(explained).toMatchObject({
      score: 0.2,
      rank: 2,
      endpoint: null,
      window: [
        { round: 1, payment: 1, reason: 'passed' },
        { round: 2, reason: 'wrong_answer', detail: '5', case: { number: 2, args: '[2]', expected: '4' } },
        { round: 3, reason: 'timeout', case: { number: 1 } },
        { round: 4, reason: 'http_status', detail: 'HTTP 500' },
        { round: 6, reason: 'not_serving' },
      ],
      excused: [{ round: 5, excuse: 'our_outage' }],
    });
    expect(await explain(db, 'B')).toEqual(explained);
  });

  test("tells a uid's new holder from its last", async () => {
    const db = await open();
    await register(db, ['former']);
    await playRound(db, [{ uid: 0, fault: 'deadline', excuse: 'our_outage' }]);
    await register(db, ['present']);
    expect(await explain(db, '0')).toMatchObject({ hotkey: 'present', window: [], excused: [] });
    await expect(explain(db, 'former')).rejects.toThrow('former lost uid 0');
    await expect(explain(db, '7')).rejects.toThrow('No registered miner');
  });

  test('still names the reason once the cases are pruned', async () => {
    const db = await open();
    await register(db, ['A']);
    await playRound(db, [{ uid: 0, statuses: ['wrong_answer'], detail: '5' }]);
    await db.deleteFrom('blobs').execute();
    expect((await explain(db, '0')).window).toEqual([expect.objectContaining({ reason: 'wrong_answer' })]);
  });

  test('a round shows its timings, pays only once scored, and says when it is revoked', async () => {
    const db = await open();
    await register(db, ['A']);
    const ungraded = await playRound(db, [{ uid: 0 }], { score: false });
    expect(await roundReport(db, ungraded)).toMatchObject({
      timings: { grade_ms: null, total_ms: null },
      miners: [{ marks: '...', payment: null }],
    });

    const { id } = await playRound(db, [{ uid: 0 }]);
    const times = { opened_at: 100, dealt_at: 101, frozen_at: 103, committed_at: 106, revealed_at: 110, ended_at: 115 };
    await updateRound(db, id, times);
    await db.updateTable('runs').set({ revoked_at: 1, revoked_reason: 'a bug' }).execute();
    expect(await roundReport(db, await getRound(db, id))).toMatchObject({
      timings: { lease_ms: 1, ask_ms: 2, commit_ms: 3, reveal_ms: 4, grade_ms: 5, total_ms: 15 },
      revoked: 'a bug',
    });
  });
});
