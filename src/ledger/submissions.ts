import type { Updateable } from 'kysely';
import { type Db, type Row, write } from './db.js';
import type { Tables } from './schema/index.js';
import type { SubmissionStatus } from './schema/weights.js';

export type Submission = Row<'submissions'>;
export type WeightWatch = Omit<Row<'weight_watch'>, 'id'>;

/** Newest first. */
export function latestSubmissions(db: Db, limit: number, status?: SubmissionStatus): Promise<Submission[]> {
  const all = db.selectFrom('submissions').selectAll().orderBy('id', 'desc').limit(limit);
  return (status ? all.where('status', '=', status) : all).execute();
}

/** Stores signed bytes before they are sent. The store refuses a second while one is undecided. */
export function openSubmission(
  db: Db,
  values: Pick<Submission, 'vector' | 'signed' | 'reveal_block'>,
): Promise<Submission> {
  return write(db, async (tx) => {
    const id = ((await latestSubmissions(tx, 1))[0]?.id ?? 0) + 1;
    const row = { id, created_at: Date.now(), status: 'signed' as const, ...values };
    return tx.insertInto('submissions').values(row).returningAll().executeTakeFirstOrThrow();
  });
}

/** Moves a submission on, unless someone else already has. */
export async function settleSubmission(
  db: Db,
  { id, status }: Submission,
  values: Updateable<Tables['submissions']>,
): Promise<void> {
  await db.updateTable('submissions').set(values).where('id', '=', id).where('status', '=', status).execute();
}

export async function noteWeightWatch(db: Db, watch: WeightWatch): Promise<void> {
  await db
    .insertInto('weight_watch')
    .values({ id: 1, ...watch })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(watch))
    .execute();
}

export function readWeightWatch(db: Db): Promise<WeightWatch | undefined> {
  return db.selectFrom('weight_watch').selectAll().executeTakeFirst();
}
