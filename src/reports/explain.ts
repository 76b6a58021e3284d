// Why a miner has its score. This quotes hidden cases and what candidates returned, so it is for the CLI only.
import { findBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { revokedRounds } from '../ledger/revocations.js';
import { getRound, suiteOf } from '../ledger/rounds.js';
import { FAILURE_EVIDENCE } from '../ledger/runs.js';
import type { Reason } from '../ledger/schema/rounds.js';
import { type Observation, readStandings, type Standing } from '../ledger/scores.js';
import type { Case } from '../protocol/cases.js';
import type { Excuse } from '../rules/outcomes.js';
import { printable } from '../rules/text.js';
import { timestamp } from './format.js';
import { REASONS, statusesOf } from './reasons.js';
import { bestFirst, type ScoreRow, scoreRow } from './scores.js';

export interface FailedCase extends Case {
  /** Counted from 1. */
  number: number;
  num_tests: number;
  entrypoint: string;
}

export interface Explained {
  /** Null for imported history. */
  round: number | null;
  observed_at: number;
  payment: number;
  reason: Reason;
  why: string;
  /** For a zero from grading: the first case that failed, each member as its JSON text. */
  case?: FailedCase;
  /** For a zero: what the program returned or raised, or the transport's error. */
  detail?: string | undefined;
}

export interface Explanation extends ScoreRow {
  rank: number;
  miners: number;
  endpoint: string | null;
  /** Oldest first. */
  window: Explained[];
  /** Rounds since the window's start that it was dealt, and that do not count because the fault was ours. */
  excused: { round: number; excuse: Excuse; why: string }[];
  /** Rounds that count for no one until they are regraded, newest first. */
  revoked: number[];
}

/** `who` is a uid or a hotkey. */
export async function explain(db: Db, who: string): Promise<Explanation> {
  const ranked = bestFirst(await readStandings(db));
  const standing = ranked.find(({ uid, hotkey }) => String(uid) === who || hotkey === who);
  if (!standing) throw new Error(await whyUnknown(db, who));

  const window: Explained[] = [];
  for (const observation of standing.window) {
    const { round_id, observed_at, payment, reason } = observation;
    const cause = payment === 0 ? await causeOf(db, standing.uid, observation) : {};
    window.push({
      round: round_id < 0 ? null : round_id,
      observed_at,
      payment,
      reason,
      why: REASONS[reason],
      ...cause,
    });
  }
  return {
    ...scoreRow(standing),
    rank: 1 + ranked.filter(({ score }) => score > standing.score).length,
    miners: ranked.length,
    endpoint: standing.endpoint,
    window,
    excused: await excusedRounds(db, standing),
    revoked: await revokedRounds(db),
  };
}

async function causeOf(db: Db, uid: number, { round_id }: Observation): Promise<Pick<Explained, 'case' | 'detail'>> {
  const answer = await db
    .selectFrom('attempts as a')
    .innerJoin('rounds as r', 'r.id', 'a.round_id')
    .leftJoin('runs as v', (on) =>
      on.onRef('v.round_id', '=', 'r.id').onRef('v.grading', '=', 'r.grading').onRef('v.uid', '=', 'a.uid'),
    )
    .select(['a.error', 'v.marks', 'v.evidence'])
    .where('a.round_id', '=', round_id)
    .where('a.uid', '=', uid)
    .executeTakeFirst();
  if (!answer?.marks) return { detail: answer?.error };

  const evidence = (JSON.parse(answer.evidence ?? '{}') as Record<string, string>)[FAILURE_EVIDENCE];
  const detail = evidence && (await findBlob(db, evidence))?.toString();
  const index = statusesOf(answer.marks).findIndex((status) => status !== 'passed');
  // A revocation can bring a pruned round back into the window, and then its reason must do.
  const suite = await suiteOf(db, await getRound(db, round_id)).catch(() => undefined);
  const failed = suite?.tests[index];
  if (!suite || !failed) return { detail };
  return {
    case: { number: index + 1, num_tests: suite.tests.length, entrypoint: suite.entrypoint, ...failed },
    detail,
  };
}

async function excusedRounds(db: Db, { id, uid, window, opened_at }: Standing): Promise<Explanation['excused']> {
  const since = db
    .selectFrom('rounds')
    .select('id')
    .where((eb) => (window[0] ? eb('id', '>=', window[0].round_id) : eb('ended_at', '>=', opened_at)));
  const rows = await db
    .selectFrom('attempts as a')
    .innerJoin('seats as s', (on) => on.onRef('s.round_id', '=', 'a.round_id').onRef('s.uid', '=', 'a.uid'))
    .select(['a.round_id', 'a.excuse'])
    .where('a.round_id', 'in', since)
    .where('a.uid', '=', uid)
    .where('s.registration_id', '=', id)
    .where('a.excuse', 'is not', null)
    .orderBy('a.round_id')
    .execute();
  return rows.flatMap(({ round_id, excuse }) => (excuse ? [{ round: round_id, excuse, why: REASONS[excuse] }] : []));
}

async function whyUnknown(db: Db, who: string): Promise<string> {
  const former = await db
    .selectFrom('registrations')
    .select(['uid', 'closed_at'])
    .where('hotkey', '=', who)
    .orderBy('id', 'desc')
    .executeTakeFirst();
  return former?.closed_at
    ? `${printable(who)} lost uid ${former.uid} by ${timestamp(former.closed_at)}, and its score with it.`
    : `No registered miner has the uid or hotkey ${printable(who)}. \`assay scores\` lists them.`;
}
