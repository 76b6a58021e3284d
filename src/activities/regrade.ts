// Grading a round again, from its stored evidence.
import { ApplicationFailure } from '@temporalio/activity';
import type { WorkflowHandle } from '@temporalio/client';
import { attemptsOf } from '../ledger/attempts.js';
import { findBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { revokedRounds } from '../ledger/revocations.js';
import { getRound, type Round } from '../ledger/rounds.js';
import { lastGrading } from '../ledger/runs.js';
import { type Starter, startOnRegistry } from './registry.js';

/** Regrades share the graders with live rounds, so a large revocation is worked off a few at a time. */
const REGRADES_AT_ONCE = 4;

export interface RegradeInput {
  roundId: number;
  /** Without it the new verdicts are only recorded, for comparison. */
  apply: boolean;
}

export interface RegradeResult {
  /** The number under which the new verdicts are journalled. */
  grading: number;
  implementationId: string;
  applied: boolean;
}

export interface RegradeActivities {
  planRegrade(roundId: number): Promise<{ grading: number; uids: number[] }>;
}

/** Why a round cannot be regraded, if it cannot. */
export async function regradeObstacle(db: Db, round: Round): Promise<string | undefined> {
  if (!round.outcome) return `Round ${round.id} is still open.`;
  if (!round.suite_hash) return `Round ${round.id} ended as ${round.outcome}, before its cases were revealed.`;
  return (await findBlob(db, round.suite_hash)) ? undefined : `The evidence of round ${round.id} has been pruned.`;
}

export function regradeActivities({ db }: { db: Db }): RegradeActivities {
  return {
    async planRegrade(roundId) {
      const round = await getRound(db, roundId);
      const obstacle = await regradeObstacle(db, round);
      if (obstacle) throw ApplicationFailure.nonRetryable(obstacle);
      const uids = (await attemptsOf(db, roundId)).filter(({ fault }) => !fault).map(({ uid }) => uid);
      return { grading: Math.max(1, round.grading ?? 0, await lastGrading(db, roundId)) + 1, uids };
    },
  };
}

/** A round has one regrade at a time. If one is running already, this returns that one, whatever its input. */
export function startRegrade(
  starter: Starter,
  input: RegradeInput,
): Promise<WorkflowHandle<() => Promise<RegradeResult>>> {
  const summary = `${input.apply ? 'Regrade' : 'Preview a regrade of'} round ${input.roundId}`;
  return startOnRegistry(starter, 'regrade', input.roundId, summary, input);
}

/** Starts regrades for the newest rounds that a revocation has left counting for no one. */
export async function regradeRevoked(starter: Starter): Promise<WorkflowHandle<() => Promise<RegradeResult>>[]> {
  const due = await revokedRounds(starter.db, REGRADES_AT_ONCE);
  return Promise.all(due.map((roundId) => startRegrade(starter, { roundId, apply: true })));
}
