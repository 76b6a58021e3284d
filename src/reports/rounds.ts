// Rounds as the commands and the status page show them. Nothing here holds code, a case or a candidate's output.
import { seatsOf } from '../ledger/attempts.js';
import type { Db } from '../ledger/db.js';
import { countedEntries, gradedBy, whyRevoked } from '../ledger/observations.js';
import type { Round } from '../ledger/rounds.js';
import type { Reason } from '../ledger/schema/rounds.js';
import type { Excuse } from '../rules/outcomes.js';
import type { Result } from '../rules/verdict.js';

const LISTED = [
  'id',
  'outcome',
  'phase',
  'reason',
  'challenge_id',
  'problem_id',
  'language',
  'num_dealt',
  'num_passed',
  'num_tests',
  'opened_at',
  'ended_at',
] as const;

export const STEPS = ['lease', 'ask', 'commit', 'reveal', 'grade'] as const;

/** Null for a step that was not finished. */
export type Timings = Record<`${(typeof STEPS)[number] | 'total'}_ms`, number | null>;

export type RoundRow = Pick<Round, (typeof LISTED)[number]> & { timings: Timings };

export interface MinerRow {
  uid: number;
  hotkey: string;
  /** Null until the miner has answered or failed to. */
  latency_ms: number | null;
  result: Result | null;
  /** The implementation that gave the result. */
  graded_by: string | null;
  /** The transport fault, the first failed case's status or `passed`; null while there is no verdict. */
  reason: Reason | null;
  excuse: Excuse | null;
  num_passed: number;
  num_run: number;
  /** One mark for each case that ran. */
  marks: string;
  /** Null for an excused miner, and in a round that is not scored. */
  payment: number | null;
}

export interface RoundReport extends RoundRow {
  implementation_id: string | null;
  /** Those that it replaced in mid-round, whose verdicts stand. */
  replaced_implementation_ids: string[];
  grading: number | null;
  revoked: string | null;
  /** Best paid first. */
  miners: MinerRow[];
}

export function roundRow(round: Round): RoundRow {
  const between = (from: number | null, to: number | null): number | null =>
    from === null || to === null ? null : Math.max(0, to - from);
  return {
    ...(Object.fromEntries(LISTED.map((key) => [key, round[key]])) as Omit<RoundRow, 'timings'>),
    timings: {
      lease_ms: between(round.opened_at, round.dealt_at),
      ask_ms: between(round.dealt_at, round.frozen_at),
      commit_ms: between(round.frozen_at, round.committed_at),
      reveal_ms: between(round.committed_at, round.revealed_at),
      // A discarded round that was regraded later ended long before it was scored.
      grade_ms: between(round.revealed_at, round.scored_at && round.ended_at),
      total_ms: between(round.opened_at, round.ended_at),
    },
  };
}

export async function roundReport(db: Db, round: Round): Promise<RoundReport> {
  const entries = await countedEntries(db, round);
  const byUid = new Map(entries.map((entry) => [entry.uid, entry]));
  const miners = (await seatsOf(db, round.id)).map(({ uid, hotkey }): MinerRow => {
    const { latency_ms = null, fault, excuse = null, run, payment = null } = byUid.get(uid) ?? {};
    return {
      uid,
      hotkey,
      latency_ms,
      result: run?.result ?? null,
      graded_by: run?.implementation_id ?? null,
      reason: fault ?? (run?.reason as Reason | undefined) ?? null,
      excuse,
      num_passed: run?.num_passed ?? 0,
      num_run: run?.num_run ?? 0,
      marks: run?.marks ?? '',
      payment: round.scored_at === null ? null : payment,
    };
  });
  miners.sort((a, b) => (b.payment ?? -1) - (a.payment ?? -1) || b.num_passed - a.num_passed || a.uid - b.uid);
  const [implementation_id = null, ...replaced_implementation_ids] = gradedBy(round, entries);
  return {
    ...roundRow(round),
    implementation_id,
    replaced_implementation_ids,
    grading: round.grading,
    revoked: whyRevoked(entries),
    miners,
  };
}

/** A miner's part in a round, in two or three words. */
export function verdictOf({ excuse, reason, latency_ms }: MinerRow): string {
  if (excuse) return `excused: ${excuse}`;
  return reason ?? (latency_ms === null ? 'no answer yet' : 'not graded');
}

/** Empty until the round is dealt. */
export function gradersOf({ implementation_id, replaced_implementation_ids, miners }: RoundReport): string {
  const withUids = (id: string): string => {
    const uids = miners.filter(({ graded_by }) => graded_by === id).map(({ uid }) => uid);
    return `${id} for uid ${uids.sort((a, b) => a - b).join(', ')}`;
  };
  return [implementation_id ?? '', ...replaced_implementation_ids.map(withUids)].join(', and ');
}
