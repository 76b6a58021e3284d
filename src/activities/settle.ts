// Finds out, from the chain's state alone, what became of the weights that we sent.
import type { Signed } from '../chain/extrinsics.js';
import type { Subnet } from '../chain/subnet.js';
import { latestSubmissions, settleSubmission, type Submission } from '../ledger/submissions.js';
import type { WeightVector } from '../rules/weights.js';
import type { Validator } from './validator.js';

type Parts = Pick<Validator, 'db' | 'chain' | 'log'>;

/** The chain holds at most ten unrevealed commits of ours for each epoch. */
const MAX_UNREVEALED = 100;

export const signedOf = (submission: Submission): Signed => JSON.parse(submission.signed) as Signed;

export async function settle(
  { db, log }: Parts,
  submission: Submission,
  values: Pick<Submission, 'status'> & Partial<Submission>,
): Promise<void> {
  await settleSubmission(db, submission, values);
  const level = values.status === 'failed' || values.status === 'unapplied' ? 'error' : 'info';
  log[level]({ submission: submission.id }, `Weights ${values.status}${values.reason ? `: ${values.reason}` : ''}`);
}

/** Resolves to false while it may still land. */
export async function settleSigned(parts: Parts, submission: Submission, subnet: Subnet): Promise<boolean> {
  const fate = await parts.chain.fateOf(signedOf(submission), subnet);
  if (fate === 'undecided') return false;
  if (typeof fate === 'string') {
    const reason =
      fate === 'expired'
        ? 'it expired before a block took it'
        : 'its nonce was spent, and no block that can be read holds it';
    await settle(parts, submission, { status: 'failed', reason });
  } else {
    const status = fate.error ? 'failed' : submission.reveal_block === null ? 'applied' : 'committed';
    await settle(parts, submission, { status, reason: fate.error ?? null, included_block: fate.block });
  }
  return true;
}

/** The chain clears a weight when its uid changes hands, so those are left out. */
function holds({ weights, neurons }: Subnet, submission: Submission): boolean {
  const { birthBlock } = signedOf(submission);
  const kept = (vector: WeightVector): string =>
    JSON.stringify(
      vector.filter(([uid]) => (neurons[uid]?.registeredBlock ?? Infinity) <= birthBlock).sort(([a], [b]) => a - b),
    );
  return weights.length > 0 && kept(weights) === kept(JSON.parse(submission.vector) as WeightVector);
}

/** A reveal that fails leaves no event, so each commit is checked against the weights on chain. */
export async function confirmCommits(parts: Parts, subnet: Subnet): Promise<void> {
  let laterApplied = false;
  for (const submission of await latestSubmissions(parts.db, MAX_UNREVEALED, 'committed')) {
    const sinceReveal = subnet.block - (submission.reveal_block ?? 0);
    if (laterApplied) {
      await settle(parts, submission, { status: 'superseded' });
    } else if (sinceReveal >= 0 && holds(subnet, submission)) {
      await settle(parts, submission, { status: 'applied' });
      laterApplied = true;
      // A commit that landed late is revealed one epoch late.
    } else if (sinceReveal > 2 * subnet.epochs.tempo) {
      await settle(parts, submission, {
        status: 'unapplied',
        reason: 'the chain holds other weights after the reveal epoch',
      });
    }
  }
}
