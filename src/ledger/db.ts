import type { Kysely, Selectable } from 'kysely';
import type { Tables } from './schema/index.js';

/** The ledger, or a transaction on it. */
export type Db = Kysely<Tables>;

export type Row<T extends keyof Tables> = Selectable<Tables[T]>;

/**
 * Runs `work` in a transaction that no other writer overlaps, or inside the caller's transaction.
 * Touching the ledger's one row first takes SQLite's write lock and a row lock on PostgreSQL,
 * so on both a read followed by a write is safe.
 */
export function write<T>(db: Db, work: (tx: Db) => Promise<T>): Promise<T> {
  if (db.isTransaction) return work(db);
  return db.transaction().execute(async (tx) => {
    await tx
      .updateTable('ledger')
      .set((eb) => ({ created_at: eb.ref('created_at') }))
      .execute();
    return work(tx);
  });
}

/** Runs reads that must all see the ledger at one moment, whatever other processes write meanwhile. */
export function snapshot<T>(db: Db, work: (tx: Db) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().setIsolationLevel('repeatable read').execute(work);
}

/** Inserts in slices, since a statement can hold only so many parameters. */
export async function inSlices<T>(rows: readonly T[], insert: (slice: T[]) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < rows.length; start += 500) await insert(rows.slice(start, start + 500));
}
