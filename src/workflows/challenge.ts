import { rootCause } from '@temporalio/common';
import { CancellationScope, TemporalFailure } from '@temporalio/workflow';
import type { AdvisoryActivities } from '../activities/advisory.js';
import type { AskActivities } from '../activities/ask.js';
import type { CommitActivities } from '../activities/commit.js';
import type { LeaseActivities } from '../activities/lease.js';
import type { ScoreActivities, Scored } from '../activities/score.js';
import type { Ended } from '../activities/validator.js';
import type { ChallengeInput } from '../rules/challenge-start.js';
import { type Outcome, OUTCOMES } from '../rules/outcomes.js';
import { deal } from '../rules/rotation.js';
import { gradeBatches, stage } from './grading.js';
import { type ChallengeResult, Progress } from './progress.js';
import { attempts, step } from './steps.js';

const run = step<LeaseActivities & AskActivities & CommitActivities & ScoreActivities & AdvisoryActivities>;

/** The lifecycle of one challenge. Every step goes on from the ledger, so running one again repeats nothing. */
async function play({ roundId, rotation, preparedAt }: ChallengeInput, progress: Progress): Promise<Scored | Ended> {
  const { forNextRound } = progress;
  progress.enter('leasing', { round: roundId });
  const lease = await run('Lease a challenge').lease({ roundId, preparedAt });
  if (lease.retryAfterS !== undefined) forNextRound.deferUntil = Date.now() + 1000 * (lease.retryAfterS + 1);
  if ('ended' in lease) return lease;
  forNextRound.quorum = lease.quorum;

  const dealt = deal(rotation, lease.serving, lease.sampleSize, Math.random);
  const seats = await run(`Deal to ${dealt.sample.length} of ${lease.serving.length} miners`).seat({
    roundId,
    sample: dealt.sample,
  });
  if ('ended' in seats) return seats;
  forNextRound.rotation = dealt.rotation;

  progress.enter('asking', { challenge: lease.challengeId, miners: seats.hotkeys });
  const staged = stage(roundId, seats.uids, seats.pin);
  const asked = await run(`Ask ${seats.uids.length} miners`).askMiners(roundId);
  if ('ended' in asked) return asked;

  progress.enter('committing');
  const committed = await run(`Commit ${seats.uids.length} responses, ${asked.answered.length} signed`).commit(roundId);
  if ('ended' in committed) return committed;

  progress.enter('revealing');
  const revealed = await run('Reveal the hidden cases').reveal(roundId);
  if ('ended' in revealed) return revealed;
  void progress.release();

  progress.enter('grading');
  const batches = staged.map((batch) => ({ ...batch, uids: batch.uids.filter((uid) => asked.answered.includes(uid)) }));
  const graded = await gradeBatches({ roundId, grading: 1 }, batches, revealed.pin, seats.pin.implementationId);
  if ('failed' in graded) return end(roundId, graded.failed, OUTCOMES[graded.failed]);

  return run('Pay, and update the score windows').score({ roundId, grading: 1 });
}

function end(roundId: number, outcome: Outcome, reason: string): Promise<Ended> {
  return CancellationScope.nonCancellable(() => run(`End as ${outcome}`).endRound({ roundId, outcome, reason }));
}

/** One round. It always ends in a named outcome. */
export async function challenge(input: ChallengeInput): Promise<ChallengeResult> {
  const progress = new Progress(input);
  const played = await play(input, progress).catch((error: unknown) => {
    // Anything else is a fault in this code, which holds the round until it is fixed.
    if (!(error instanceof TemporalFailure)) throw error;
    return end(input.roundId, 'abandoned', rootCause(error) ?? error.message);
  });
  const result = 'ended' in played ? progress.finish(played.ended) : progress.finish('scored', played);
  await CancellationScope.nonCancellable(() => progress.release());
  if (result.outcome === 'scored') {
    await Promise.allSettled([
      run('Send advisory feedback', attempts(3)).feedback(input.roundId),
      run('Append to the dataset', attempts(3)).exportDataset(),
    ]);
  }
  return result;
}
