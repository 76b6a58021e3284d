import type { Db } from '../ledger/db.js';
import { type GraderReport, liveGraders } from '../ledger/graders.js';
import { readIdentity } from '../ledger/identity.js';
import { readPacing } from '../ledger/pacing.js';
import { latestRounds, latestScoredRounds } from '../ledger/rounds.js';
import { readVitals } from '../ledger/vitals.js';
import type { Phase } from '../rules/outcomes.js';
import type { Settings } from '../settings/schema.js';
import { allPass, type Check } from './checks.js';
import { unexportedRounds } from './dataset/export.js';
import { type Facts, judge, liveVitals } from './health.js';
import { type RoundRow, roundRow } from './rounds.js';
import { readWeightReport, type WeightReport } from './weights.js';

/** Enough to find a run of failures among paced rounds. */
const ROUNDS_JUDGED = 200;

export interface Status {
  healthy: boolean;
  checks: Check[];
  now: number;
  netuid: number | null;
  hotkey: string | null;
  /** That of the newest open round, if there is one. */
  phase: Phase | 'waiting' | 'stopped';
  open_rounds: RoundRow[];
  last_scored: RoundRow | null;
  next_lease: { at: number; why: string } | null;
  weights: WeightReport;
  graders: GraderReport[];
  unexported_rounds: number;
  /** The rest is null unless the validator is running. */
  clock_skew_ms: number | null;
  free_bytes: number | null;
  status_url: string | null;
  temporal_url: string | null;
}

export async function readStatus(db: Db, settings: Settings): Promise<Status> {
  const facts: Facts = {
    vitals: await readVitals(db),
    pacing: await readPacing(db),
    rounds: await latestRounds(db, ROUNDS_JUDGED),
    graders: await liveGraders(db),
    weights: await readWeightReport(db),
    unexported: (await unexportedRounds(db)).length,
    now: Date.now(),
  };
  const { now, pacing, rounds, weights, graders } = facts;
  const vitals = liveVitals(facts);
  const checks = judge(facts, settings);
  const { netuid, hotkey } = await readIdentity(db);
  const open = rounds.filter(({ outcome }) => outcome === null).map(roundRow);
  return {
    healthy: allPass(checks),
    checks,
    now,
    netuid,
    hotkey,
    phase: vitals ? (open[0]?.phase ?? 'waiting') : 'stopped',
    open_rounds: open,
    last_scored: (await latestScoredRounds(db, 1)).map(roundRow)[0] ?? null,
    next_lease: pacing ? { at: pacing.next_lease_at, why: pacing.why } : null,
    weights,
    graders,
    unexported_rounds: facts.unexported,
    clock_skew_ms: vitals?.clock_skew_ms ?? null,
    free_bytes: vitals?.free_bytes ?? null,
    status_url: vitals?.status_url ?? null,
    temporal_url: vitals?.temporal_url ?? null,
  };
}
