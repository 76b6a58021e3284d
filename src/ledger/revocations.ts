// Revoking runs, and finding the rounds that this takes out of the scores. A faulty grader may have run for a year,
// so nothing here reads every run or holds the write lock for long.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Expression, ExpressionBuilder, SelectQueryBuilder, SqlBool } from 'kysely';
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { oldestUnprunedRound } from './blobs.js';
import { type Db, write } from './db.js';
import type { Tables } from './schema/index.js';
import { findRun, latestRuns } from './verifications.js';

export const RUNS_PER_SLICE = 5000;
/** A validator that waits for the write lock gets it in this pause. */
const PAUSE_MS = 25;
/** Reading past fewer revoked rounds than this costs less than another query. */
export const LONG_STRETCH = 10;

/**
 * Revokes the chosen runs of an implementation, or all that it has now.
 * Resolves to how many were not revoked already, so one that was cut short can be run again.
 */
export async function revokeRuns(
  db: Db,
  implementationId: string,
  reason: string,
  chosen: readonly string[] = [],
): Promise<number> {
  for (const id of chosen) {
    if ((await findRun(db, id))?.implementation_id === implementationId) continue;
    throw new UsageError(`--run: ${printable(id)} is not a run of ${implementationId}. Nothing was revoked.`);
  }
  const revocation = { revoked_at: Date.now(), revoked_reason: printable(reason, 1000) };
  const revoke = (which: (eb: ExpressionBuilder<Tables, 'runs'>) => Expression<SqlBool>): Promise<number> =>
    write(db, async (tx) => {
      const standing = tx.updateTable('runs').set(revocation).where('revoked_at', 'is', null);
      return Number((await standing.where(which).executeTakeFirstOrThrow()).numUpdatedRows);
    });
  if (chosen.length > 0) return revoke((eb) => eb('id', 'in', chosen));

  // Oldest first: the other way, windows would slide back onto older verdicts of the same faulty grader.
  const newest = (await latestRuns(db, implementationId, 1))[0]?.created_at ?? -1;
  const times = db.selectFrom('runs').select('created_at').where('implementation_id', '=', implementationId);
  let revoked = 0;
  for (let from = 0; from <= newest; await sleep(PAUSE_MS)) {
    const last = times.where('created_at', '>=', from).orderBy('created_at').limit(1).offset(RUNS_PER_SLICE);
    const to = Math.min(newest, (await last.executeTakeFirst())?.created_at ?? newest);
    revoked += await revoke((eb) =>
      eb('implementation_id', '=', implementationId).and(eb.between('created_at', from, to)),
    );
    from = to + 1;
  }
  return revoked;
}

const isRevoked = ({ exists, selectFrom }: ExpressionBuilder<Tables, 'rounds'>): Expression<SqlBool> =>
  exists(
    selectFrom('runs')
      .select('round_id')
      .whereRef('runs.round_id', '=', 'rounds.id')
      .whereRef('runs.grading', '=', 'rounds.grading')
      .where('revoked_at', 'is not', null),
  );

/** Newest first: the scored rounds from the first to the last that has had a run revoked, and none before `from`. */
async function suspectRounds(db: Db, from = 0): Promise<SelectQueryBuilder<Tables, 'rounds', { id: number }>> {
  const revoked = db
    .selectFrom('runs')
    .select('round_id')
    .where('revoked_at', 'is not', null)
    .where('round_id', '>=', from);
  const end = async (order: 'asc' | 'desc'): Promise<number> =>
    (await revoked.orderBy('round_id', order).limit(1).executeTakeFirst())?.round_id ?? 0;
  return db
    .selectFrom('rounds')
    .select('id')
    .where('id', '>=', await end('asc'))
    .where('id', '<=', await end('desc'))
    .where('grading', 'is not', null)
    .orderBy('id', 'desc');
}

/** Newest first: the rounds whose counted grading has a revoked run, and whose evidence is still there. */
export async function revokedRounds(db: Db, limit = Number.MAX_SAFE_INTEGER): Promise<number[]> {
  const oldest = await oldestUnprunedRound(db);
  if (oldest === undefined) return [];
  const rounds = await (
    await suspectRounds(db, oldest)
  )
    .where(isRevoked)
    .where(({ exists, selectFrom }) =>
      exists(selectFrom('blob_uses').select('hash').whereRef('blob_uses.round_id', '=', 'rounds.id')),
    )
    .limit(limit)
    .execute();
  return rounds.map(({ id }) => id);
}

/** Round ids, with both ends. */
export interface Span {
  from: number;
  to: number;
}

/** Newest first: all of history, imported too, less each long stretch of rounds that count for no one. */
export async function countingSpans(db: Db): Promise<Span[]> {
  const rounds = await (await suspectRounds(db)).select((eb) => eb.parens(isRevoked(eb)).as('revoked')).execute();
  const spans: Span[] = [];
  let to = 2 ** 31 - 1;
  for (let start = 0, end = 0; start < rounds.length; start = ++end) {
    while (rounds[end]?.revoked) end++;
    if (end - start < LONG_STRETCH) continue;
    spans.push({ from: (rounds[start]?.id ?? 0) + 1, to });
    to = (rounds[end - 1]?.id ?? 0) - 1;
  }
  return [...spans, { from: -(2 ** 31 - 1), to }];
}
