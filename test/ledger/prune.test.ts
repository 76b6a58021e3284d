import { expect, test } from '@jest/globals';
import { findBlob, putBlob, REGISTRY } from '../../src/ledger/blobs.js';
import type { Db } from '../../src/ledger/db.js';
import { pruneBlobs } from '../../src/ledger/prune.js';
import { revokeRuns } from '../../src/ledger/revocations.js';
import { endRound, type Round, updateRound } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import { sha256 } from '../../src/protocol/hash.js';
import { explain } from '../../src/reports/explain.js';
import { describeOnEachStore } from '../support/ledger.js';
import { playRound, register } from '../support/rounds.js';

const daysAgo = (days: number) => Date.now() - days * 86_400_000;
const age = (db: Db, { id }: Round, days: number) => updateRound(db, id, { ended_at: daysAgo(days), exported_at: 1 });
const kept = (db: Db, rounds: Round[]) => Promise.all(rounds.map(async (r) => !!(await findBlob(db, r.lease_hash!))));

describeOnEachStore('pruning', (open) => {
  test('takes only old rounds that are ended, exported and in no score', async () => {
    const db = await open();
    await register(db, ['gone', 'stays']);
    const old = await playRound(db, [{ uid: 0 }]);
    const counting = await playRound(db, [{ uid: 1 }]);
    const unexported = await playRound(db, [{ uid: 0 }]);
    const stillOpen = await playRound(db, [{ uid: 0 }], { score: false });
    const discarded = await playRound(db, [{ uid: 0 }], { score: false });
    const recent = await playRound(db, [{ uid: 0 }]);
    await endRound(db, discarded.id, 'sandbox_unhealthy', 'probe');
    for (const round of [old, counting, unexported, discarded]) await age(db, round, 91);
    await age(db, recent, 89);
    await updateRound(db, unexported.id, { exported_at: null });
    await register(db, ['newcomer', 'stays']);
    const before = await readStandings(db);

    expect(await pruneBlobs(db, 90)).toBe(2);
    expect(await kept(db, [old, discarded])).toEqual([false, false]);
    expect(await kept(db, [counting, unexported, stillOpen, recent])).toEqual([true, true, true, true]);
    expect(await readStandings(db)).toEqual(before);
    expect(await pruneBlobs(db, 90)).toBe(0);
  });

  test('spares a round that waits for its regrade', async () => {
    const db = await open();
    await register(db, ['a']);
    await age(db, await playRound(db, [{ uid: 0 }]), 91);
    await revokeRuns(db, 'vim_test', 'flawed');
    expect([await pruneBlobs(db, 90), (await explain(db, '0')).revoked]).toEqual([0, [1]]);
  });

  test('spares a blob that a later round or the registry also uses', async () => {
    const db = await open();
    await register(db, ['a', 'b', 'c']);
    const codes = ['only here', 'sent again', 'a fixture'];
    const plays = codes.map((code, uid) => ({ uid, code }));
    await age(db, await playRound(db, plays), 91);
    await putBlob(db, REGISTRY, 'a fixture');
    await register(db, ['d']);
    await playRound(db, [{ uid: 0, code: 'sent again' }]);

    expect(await pruneBlobs(db, 90)).toBe(1);
    const found = await Promise.all(codes.map(async (code) => (await findBlob(db, sha256(code)))?.toString()));
    expect(found).toEqual([undefined, 'sent again', 'a fixture']);
  });
});
