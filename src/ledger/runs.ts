import { randomBytes } from 'node:crypto';
import type { Insertable } from 'kysely';
import { summarise, type Verdict } from '../rules/verdict.js';
import { putBlob } from './blobs.js';
import { type Db, inSlices, type Row, write } from './db.js';
import type { Tables } from './schema/index.js';

export type Run = Row<'runs'>;

/** A run's inputs: a blob hash for each artifact role and reference key. */
export interface Inputs {
  artifacts: Record<string, string>;
  reference: Record<string, string>;
  /** The file name of each, under such keys as `artifacts/assignment`. */
  names?: Record<string, string>;
}

/** What a built-in's run calls its inputs and its one piece of evidence. */
export const PROGRAM_ROLE = 'program';
export const CASES_KEY = 'cases';
export const FAILURE_EVIDENCE = 'failure.txt';

/** An opaque id such as `vrn_…`. It starts with the time, so that new rows land together in an index. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(36).padStart(9, '0')}${randomBytes(6).toString('hex')}`;
}

/** One grading of one round. */
export interface Grading {
  roundId: number;
  grading: number;
}

export interface Graded extends Grading {
  uid: number;
  implementationId: string;
  backend: string;
  codeHash: string;
  suiteHash: string;
  verdict: Verdict;
}

/** Journals programs' verdicts. The first for each program in a grading stands. */
export function journalVerdicts(db: Db, landed: readonly Graded[]): Promise<void> {
  return write(db, async (tx) => {
    const rows: Insertable<Tables['runs']>[] = [];
    for (const { verdict, roundId, grading, uid, implementationId, backend, codeHash, suiteHash } of landed) {
      const { result, reason, numPassed, numRun, marks } = summarise(verdict);
      const inputs: Inputs = { artifacts: { [PROGRAM_ROLE]: codeHash }, reference: { [CASES_KEY]: suiteHash } };
      const evidence =
        verdict.detail === undefined ? {} : { [FAILURE_EVIDENCE]: await putBlob(tx, roundId, verdict.detail) };
      rows.push({
        id: newId('vrn'),
        implementation_id: implementationId,
        backend,
        inputs: JSON.stringify(inputs),
        result,
        reason,
        evidence: JSON.stringify(evidence),
        created_at: Date.now(),
        round_id: roundId,
        grading,
        uid,
        num_passed: numPassed,
        num_run: numRun,
        marks,
      });
    }
    await inSlices(rows, (slice) =>
      tx
        .insertInto('runs')
        .values(slice)
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  });
}

/** The runs of one grading, by uid: all of them, or those of some uids. */
export async function runsOf(db: Db, { roundId, grading }: Grading, uids?: number[]): Promise<Map<number | null, Run>> {
  const runs = await db
    .selectFrom('runs')
    .selectAll()
    .where((eb) => eb.and({ round_id: roundId, grading }))
    .$if(uids !== undefined, (query) => query.where('uid', 'in', uids ?? []))
    .execute();
  return new Map(runs.map((run) => [run.uid, run]));
}

/** The highest grading that has a run, or 0. */
export async function lastGrading(db: Db, roundId: number): Promise<number> {
  const runs = db.selectFrom('runs').select('grading').where('round_id', '=', roundId);
  return (await runs.orderBy('grading', 'desc').limit(1).executeTakeFirst())?.grading ?? 0;
}
