import { payments } from '../rules/payments.js';
import { type Attempt, attemptsOf } from './attempts.js';
import { type Db, inSlices, type Row, write } from './db.js';
import { getRound, type Round, updateRound } from './rounds.js';
import { type Grading, type Run, runsOf } from './runs.js';
import type { Reason } from './schema/rounds.js';

/** A dealt miner's part in one grading of a round. */
export interface Entry extends Attempt {
  /** Absent if its response was not accepted, or is not graded yet. */
  run: Run | undefined;
  passed: boolean;
  /** Null for an excused miner, who gets no observation. */
  payment: number | null;
}

/** Everyone who was asked, in sample order, with the payments that this grading's runs give. */
export async function entriesOf(db: Db, grading: Grading): Promise<Entry[]> {
  const runs = await runsOf(db, grading);
  const graded = (await attemptsOf(db, grading.roundId)).map((attempt) => {
    const run = runs.get(attempt.uid);
    return { ...attempt, run, passed: run?.result === 'verified' };
  });
  const paid = payments(graded.filter(({ excuse }) => !excuse).map((g) => ({ ...g, latencyMs: g.latency_ms })));
  return graded.map((entry) => ({ ...entry, payment: paid.get(entry.uid) ?? null }));
}

/** Those of the grading that counts, or of the first while the round is open. */
export function countedEntries(db: Db, round: Round): Promise<Entry[]> {
  return entriesOf(db, { roundId: round.id, grading: round.grading ?? 1 });
}

/**
 * Scores one grading of a round, once, in one transaction. A later grading supersedes all of the round's
 * observations in the round's own place, and the old ones stay for audit.
 */
export function scoreRound(db: Db, { roundId, grading }: Grading): Promise<Round> {
  return write(db, async (tx) => {
    const round = await getRound(tx, roundId);
    if ((round.grading ?? 0) >= grading) return round;
    if (!round.suite_hash) throw new Error(`Round ${roundId} was never revealed.`);
    const entries = await entriesOf(tx, { roundId, grading });
    if (entries.some(({ fault, run }) => !fault && !run)) throw new Error(`Round ${roundId} has ungraded programs.`);

    const scored_at = round.scored_at ?? Date.now();
    const observe = (registration_id: number, payment: number, reason: Reason): Row<'observations'> => {
      return { registration_id, round_id: roundId, grading, payment, reason, observed_at: scored_at };
    };
    const observations = [
      ...entries.flatMap(({ registration_id, payment, fault, run }) =>
        payment === null ? [] : [observe(registration_id, payment, fault ?? (run?.reason as Reason))],
      ),
      ...(await absentWithHistory(tx, round)).map((id) => observe(id, 0, 'not_serving')),
    ];
    await inSlices(observations, (slice) => tx.insertInto('observations').values(slice).execute());

    const num_passed = entries.filter(({ passed }) => passed).length;
    await updateRound(tx, roundId, {
      grading,
      scored_at,
      num_passed,
      phase: 'ended',
      outcome: 'scored',
      reason: `${num_passed} of ${entries.length} passed`,
      ended_at: round.ended_at ?? scored_at,
    });
    return getRound(tx, roundId);
  });
}

async function absentWithHistory(db: Db, round: Round): Promise<number[]> {
  const absent = JSON.parse(round.absent ?? '[]') as number[];
  if (absent.length === 0) return [];
  const rows = await db
    .selectFrom('registrations as r')
    .select('id')
    .where('id', 'in', absent)
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom('observations')
          .select('round_id')
          .whereRef('registration_id', '=', 'r.id')
          .where('round_id', '<', round.id),
      ),
    )
    .execute();
  return rows.map(({ id }) => id);
}

/**
 * The implementations behind these entries, the latest to give a verdict first. There are several if a grader was
 * replaced in mid-round, and after a regrade none need be the one that the round was dealt with.
 */
export function gradedBy(round: Round, entries: Entry[]): string[] {
  const runs = entries
    .flatMap(({ run }) => run ?? [])
    .sort((a, b) => a.created_at - b.created_at)
    .reverse();
  const ids = (runs.length > 0 ? runs : [round]).flatMap(({ implementation_id }) => implementation_id ?? []);
  return [...new Set(ids)];
}

/** Why one of the runs was revoked, which takes the whole round out of the scores until it is regraded. */
export function whyRevoked(entries: Entry[]): string | null {
  return entries.find(({ run }) => run?.revoked_at)?.run?.revoked_reason ?? null;
}
