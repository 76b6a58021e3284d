// Runs as the registry sees them: recording one, and listing them.
import type { Result } from '../rules/verdict.js';
import { type Db, write } from './db.js';
import { getImplementation, mayVerify } from './implementations.js';
import type { Inputs, Run } from './runs.js';

/** What executing an implementation on some inputs gave. */
export interface Execution {
  result: Result;
  score: number | null;
  /** A code of ours, never the verifier's own text. */
  reason: string | null;
  backend: string;
  /** Blob hashes by file name. */
  evidence: Record<string, string>;
}

export function findRun(db: Db, id: string): Promise<Run | undefined> {
  return db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Newest first. */
export function latestRuns(db: Db, implementationId: string, limit: number): Promise<Run[]> {
  return db
    .selectFrom('runs')
    .selectAll()
    .where('implementation_id', '=', implementationId)
    .orderBy('created_at', 'desc')
    .limit(limit)
    .execute();
}

/** Resolves to false, and records nothing, if the implementation may no longer verify. */
export function recordRun(
  db: Db,
  id: string,
  implementation_id: string,
  inputs: Inputs,
  execution: Execution,
): Promise<boolean> {
  return write(db, async (tx) => {
    if (await findRun(tx, id)) return true;
    if (!mayVerify(await getImplementation(tx, implementation_id))) return false;
    const stored = { inputs: JSON.stringify(inputs), evidence: JSON.stringify(execution.evidence) };
    await tx
      .insertInto('runs')
      .values({ id, implementation_id, ...execution, ...stored, created_at: Date.now() })
      .execute();
    return true;
  });
}
