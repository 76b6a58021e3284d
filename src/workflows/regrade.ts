import { ApplicationFailure } from '@temporalio/workflow';
import type { RegradeActivities, RegradeInput, RegradeResult } from '../activities/regrade.js';
import type { ScoreActivities } from '../activities/score.js';
import { OUTCOMES } from '../rules/outcomes.js';
import { batchesOf, gradeBatches } from './grading.js';
import { step } from './steps.js';

/** Grades a round again from its stored evidence, with the current implementation. */
export async function regrade({ roundId, apply }: RegradeInput): Promise<RegradeResult> {
  const { grading, uids } = await step<RegradeActivities>('Read the evidence').planRegrade(roundId);
  const graded = await gradeBatches({ roundId, grading }, batchesOf(uids), undefined);
  if ('failed' in graded) throw ApplicationFailure.nonRetryable(OUTCOMES[graded.failed], graded.failed);
  if (apply) await step<ScoreActivities>("Supersede the round's observations").score({ roundId, grading });
  return { grading, implementationId: graded.pin.implementationId, applied: apply };
}
