// The running validator's notes on itself. With them, health follows from the ledger alone, on any host.
import type { Db, Row } from './db.js';

export type Vitals = Omit<Row<'vitals'>, 'id'>;

export async function noteVitals(db: Db, vitals: Omit<Vitals, 'seen_at'>): Promise<void> {
  const row = { id: 1, ...vitals, seen_at: Date.now() };
  await db
    .insertInto('vitals')
    .values(row)
    .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
    .execute();
}

/** Undefined after a clean stop. After a crash, `seen_at` falls behind. */
export function readVitals(db: Db): Promise<Vitals | undefined> {
  return db.selectFrom('vitals').selectAll().executeTakeFirst();
}

export async function clearVitals(db: Db): Promise<void> {
  await db.deleteFrom('vitals').execute();
}
