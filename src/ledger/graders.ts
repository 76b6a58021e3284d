import type { Db, Row } from './db.js';

export type GraderReport = Row<'graders'>;

export const REPORT_EVERY_MS = 3000;
/** Wide enough for a loaded host, or one whose clock is a little off. */
const LIVE_FOR_MS = 30_000;

export async function reportGrader(db: Db, report: Omit<GraderReport, 'seen_at'>): Promise<void> {
  const row = { ...report, seen_at: Date.now() };
  await db
    .insertInto('graders')
    .values(row)
    .onConflict((conflict) => conflict.columns(['worker_id', 'language']).doUpdateSet(row))
    .execute();
}

/** Removes one worker's reports, and those that no one has renewed for a day. */
export async function retireGrader(db: Db, workerId: string): Promise<void> {
  await db
    .deleteFrom('graders')
    .where((eb) => eb('worker_id', '=', workerId).or('seen_at', '<', Date.now() - 86_400_000))
    .execute();
}

/** The graders heard from lately, working or not. */
export function liveGraders(db: Db): Promise<GraderReport[]> {
  return db
    .selectFrom('graders')
    .selectAll()
    .where('seen_at', '>', Date.now() - LIVE_FOR_MS)
    .orderBy('worker_id')
    .orderBy('language')
    .execute();
}
