// Runs as the registry sees them: recording one, listing them and revoking them.
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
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

/** Revokes the chosen runs of an implementation, or all of them. Resolves to how many were not revoked already. */
export function revokeRuns(
  db: Db,
  implementationId: string,
  reason: string,
  chosen: readonly string[] = [],
): Promise<number> {
  return write(db, async (tx) => {
    for (const id of chosen) {
      if ((await findRun(tx, id))?.implementation_id === implementationId) continue;
      throw new UsageError(`--run: ${printable(id)} is not a run of ${implementationId}. Nothing was revoked.`);
    }
    const { numUpdatedRows } = await tx
      .updateTable('runs')
      .set({ revoked_at: Date.now(), revoked_reason: printable(reason, 1000) })
      .where('implementation_id', '=', implementationId)
      .where('revoked_at', 'is', null)
      .$if(chosen.length > 0, (query) => query.where('id', 'in', chosen))
      .executeTakeFirstOrThrow();
    return Number(numUpdatedRows);
  });
}
