import type { Db, Row } from './db.js';

export type Pacing = Omit<Row<'pacing'>, 'id'>;

/** Mirrors the `rounds` workflow's wait, so that reports need no Temporal. */
export async function notePacing(db: Db, nextLeaseAt: number, why: string): Promise<void> {
  const row = { id: 1, next_lease_at: Math.round(nextLeaseAt), why, updated_at: Date.now() };
  await db
    .insertInto('pacing')
    .values(row)
    .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
    .execute();
}

export function readPacing(db: Db): Promise<Pacing | undefined> {
  return db.selectFrom('pacing').select(['next_lease_at', 'why', 'updated_at']).executeTakeFirst();
}
