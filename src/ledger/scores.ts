// Scores are derived from observations on every read, and never stored.
import { sql } from 'kysely';
import { POLICY } from '../rules/policy.js';
import { normalise, windowScore } from '../rules/window.js';
import type { Db, Row } from './db.js';
import { openRegistrations, type Registration } from './registrations.js';

export type Observation = Omit<Row<'observations'>, 'grading'>;

export interface Standing extends Registration {
  score: number;
  /** Its share of all scores. */
  weight: number;
  /** The observations behind the score, oldest first. */
  window: Observation[];
}

/** Every open registration with its score, in uid order. */
export async function readStandings(db: Db): Promise<Standing[]> {
  const registrations = await openRegistrations(db);
  // One statement, so that a round being scored is seen whole or not at all. The cross join fixes SQLite's loop order.
  const { rows } = await sql<Observation>`
    select o.registration_id, o.round_id, o.payment, o.reason, o.observed_at
    from registrations r cross join counted_observations o
    where r.closed_at is null and o.registration_id = r.id and o.round_id >= coalesce((
      select round_id from counted_observations where registration_id = r.id
      order by round_id desc limit 1 offset ${sql.lit(POLICY.windowMaxSamples - 1)}), -2147483648)
    order by o.registration_id, o.round_id`.execute(db);

  const windows = new Map(registrations.map(({ id }): [number, Observation[]] => [id, []]));
  for (const row of rows) windows.get(row.registration_id)?.push(row);
  const scores = [...windows.values()].map((window) => windowScore(window.map(({ payment }) => payment)));
  const weights = normalise(scores);
  return registrations.map((registration, index) => ({
    ...registration,
    score: scores[index] ?? 0,
    weight: weights[index] ?? 0,
    window: windows.get(registration.id) ?? [],
  }));
}
