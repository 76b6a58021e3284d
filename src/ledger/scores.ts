// Scores are derived from observations on every read, and never stored.
import { sql } from 'kysely';
import { POLICY } from '../rules/policy.js';
import { normalise, windowScore } from '../rules/window.js';
import { type Db, type Row, snapshot } from './db.js';
import { openRegistrations, type Registration } from './registrations.js';
import { countingSpans, type Span } from './revocations.js';

export type Observation = Omit<Row<'observations'>, 'grading'>;

export interface Standing extends Registration {
  score: number;
  /** Its share of all scores. */
  weight: number;
  /** The observations behind the score, oldest first. */
  window: Observation[];
}

/** Each registration's last window within the span, oldest first. The cross join fixes SQLite's loop order. */
async function latestObservations(db: Db, ids: number[], { from, to }: Span): Promise<Observation[]> {
  const { rows } = await sql<Observation>`
    select o.registration_id, o.round_id, o.payment, o.reason, o.observed_at
    from registrations r cross join counted_observations o
    where r.id in (${sql.join(ids.map(sql.lit))}) and o.registration_id = r.id
      and o.round_id <= ${to} and o.round_id >= coalesce((
        select round_id from counted_observations where registration_id = r.id and round_id between ${from} and ${to}
        order by round_id desc limit 1 offset ${sql.lit(POLICY.windowMaxSamples - 1)}), ${from})
    order by o.registration_id, o.round_id`.execute(db);
  return rows;
}

/** By registration, in the order given. */
async function readWindows(db: Db, registrations: Registration[]): Promise<Map<number, Observation[]>> {
  const windows = new Map(registrations.map(({ id }): [number, Observation[]] => [id, []]));
  for (const span of await countingSpans(db)) {
    const short = [...windows].filter(([, window]) => window.length < POLICY.windowMaxSamples).map(([id]) => id);
    if (short.length === 0) break;
    for (const row of (await latestObservations(db, short, span)).reverse()) {
      const window = windows.get(row.registration_id);
      if (window && window.length < POLICY.windowMaxSamples) window.push(row);
    }
  }
  for (const window of windows.values()) window.reverse();
  return windows;
}

/** Every open registration with its score, in uid order. */
export async function readStandings(db: Db): Promise<Standing[]> {
  const { registrations, windows } = await snapshot(db, async (tx) => {
    const registrations = await openRegistrations(tx);
    return { registrations, windows: await readWindows(tx, registrations) };
  });
  const scores = [...windows.values()].map((window) => windowScore(window.map(({ payment }) => payment)));
  const weights = normalise(scores);
  return registrations.map((registration, index) => ({
    ...registration,
    score: scores[index] ?? 0,
    weight: weights[index] ?? 0,
    window: windows.get(registration.id) ?? [],
  }));
}
