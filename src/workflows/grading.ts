// Spreads a round's programs over the graders in batches, and sees each batch through.
import { isCancellation } from '@temporalio/workflow';
import type { BatchResult, GradingActivities } from '../activities/grading.js';
import type { Pin } from '../activities/pin.js';
import type { ScoreActivities } from '../activities/score.js';
import { attempts, step } from './steps.js';

/** Each pass gives every unfinished batch to a grader again. */
const MAX_PASSES = 20;
/** About ten minutes for a grader to come back. */
const GRADER_WAIT_ATTEMPTS = 200;

export interface StagedBatch {
  uids: number[];
  /** The queue of the worker that staged it, and the implementation that it staged for. */
  staged?: { queue: Promise<string | undefined>; implementationId: string };
}

export type GradingEnd = { pin: Pin } | { failed: 'sandbox_unhealthy' | 'grader_unready' };

/** One activity for each program would cost more than grading it, and one for each case would pass Temporal's limits. */
export function batchesOf(uids: number[]): StagedBatch[] {
  const size = uids.length >= 128 ? 32 : 16;
  return Array.from({ length: Math.ceil(uids.length / size) }, (_, n) => ({
    uids: uids.slice(n * size, (n + 1) * size),
  }));
}

function orUndefined<T>(result: Promise<T>): Promise<T | undefined> {
  return result.catch((error: unknown) => {
    if (isCancellation(error)) throw error;
    return undefined;
  });
}

/** Staging is worth one short try. A batch that no one stages starts cold. */
export function stage(roundId: number, uids: number[], { queue, implementationId }: Pin): StagedBatch[] {
  const options = { taskQueue: queue, scheduleToCloseTimeout: '5s', ...attempts(1) } as const;
  return batchesOf(uids).map((batch, n) => {
    const staging = step<GradingActivities>(`Stage batch ${n + 1}: ${batch.uids.length} miners`, options);
    return {
      ...batch,
      staged: { queue: staging.stage({ roundId, ...batch }).catch(() => undefined), implementationId },
    };
  });
}

export async function gradeBatches(
  target: { roundId: number; grading: number },
  batches: StagedBatch[],
  ready: Pin | undefined,
  pinned?: string,
): Promise<GradingEnd> {
  let pending = batches.filter(({ uids }) => uids.length > 0);
  let unhealthy = false;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    // A failed probe has had its wait already: only a grader that is ready now can save the round.
    const waiting = step<ScoreActivities>('Find a ready grader', attempts(unhealthy ? 1 : GRADER_WAIT_ATTEMPTS));
    const pin = (pass === 0 && ready) || (await orUndefined(waiting.awaitGrader({ roundId: target.roundId, pinned })));
    if (!pin) break;
    const results: (BatchResult | undefined)[] = await Promise.all(
      pending.map((batch) => gradeBatch(target, batch, pin)),
    );
    unhealthy = results.some((result) => result?.unhealthy);
    pending = pending.filter((_, n) => !results[n] || results[n].unhealthy).map(({ uids }) => ({ uids }));
    if (pending.length === 0) return { pin };
  }
  return { failed: unhealthy ? 'sandbox_unhealthy' : 'grader_unready' };
}

/** Undefined if no worker saw it through. */
async function gradeBatch(
  target: { roundId: number; grading: number },
  { uids, staged }: StagedBatch,
  { queue, implementationId }: Pin,
): Promise<BatchResult | undefined> {
  const gradeOn = (
    taskQueue: string,
    scheduleToStartTimeout: number,
    how: string,
  ): Promise<BatchResult | undefined> => {
    const options = { taskQueue, scheduleToStartTimeout, startToCloseTimeout: '24h', ...attempts(1) } as const;
    const grading = step<GradingActivities>(`Grade ${uids.length} programs, ${how}`, options);
    return orUndefined(grading.grade({ ...target, implementationId, uids }));
  };
  const ownQueue = staged?.implementationId === implementationId ? await staged.queue : undefined;
  return (ownQueue && (await gradeOn(ownQueue, 5000, 'staged'))) || gradeOn(queue, 30_000, 'cold');
}
