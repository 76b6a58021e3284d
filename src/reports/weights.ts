// Our weights on chain, as the `weights` workflow last saw them.
import type { Db } from '../ledger/db.js';
import { latestSubmissions, readWeightWatch, type Submission } from '../ledger/submissions.js';
import { fail, type Finding, ok, warn } from './checks.js';
import { plural } from './format.js';

const LISTED = 6;

export type SubmissionRow = Omit<Submission, 'signed' | 'vector'> & { miners: number };

export interface WeightReport {
  /** Since our last weights or commit, or else since we registered. It keeps growing while the chain is away. */
  age_blocks: number | null;
  ever_set: boolean;
  interval_blocks: number | null;
  skipped: string | null;
  blocked: boolean;
  /** Newest first. */
  submissions: SubmissionRow[];
  last_applied: SubmissionRow | null;
}

function submissionRow(submission: Submission): SubmissionRow {
  const { id, created_at, status, reason, included_block, reveal_block } = submission;
  const miners = (JSON.parse(submission.vector) as unknown[]).length;
  return { id, created_at, status, reason, included_block, reveal_block, miners };
}

export async function readWeightReport(db: Db): Promise<WeightReport> {
  const watch = await readWeightWatch(db);
  const since = watch?.last_update ?? watch?.registered_block ?? null;
  return {
    age_blocks:
      watch && since !== null ? watch.block - since + Math.floor((Date.now() - watch.read_at) / watch.block_ms) : null,
    ever_set: Boolean(watch?.last_update),
    interval_blocks: watch?.interval_blocks ?? null,
    skipped: watch?.skipped ?? null,
    blocked: Boolean(watch?.blocked),
    submissions: (await latestSubmissions(db, LISTED)).map(submissionRow),
    last_applied: (await latestSubmissions(db, 1, 'applied')).map(submissionRow)[0] ?? null,
  };
}

export function weightsFinding(weights: WeightReport, dryRun: boolean): Finding {
  const { age_blocks: age, interval_blocks: interval, skipped, submissions, ever_set } = weights;
  if (weights.blocked) return (dryRun ? warn : fail)(`not sent: ${skipped}`, 'Run `assay doctor`.');
  if (age === null || interval === null) return warn('the chain has not been read yet');
  if (dryRun) return warn('none are sent in a dry run');
  const [last] = submissions;
  const revealed = submissions.find(({ status }) => status === 'applied' || status === 'unapplied');
  if (revealed?.status === 'unapplied') {
    return fail(
      `submission ${revealed.id} was committed, but never applied`,
      "Run `assay doctor`, and check this host's clock.",
    );
  }
  // A new validator has nothing to send at first.
  if (!ever_set && skipped) return warn(`none set yet: ${skipped}`);
  const cause = skipped ?? (last?.status === 'failed' ? `the last submission failed: ${last.reason}` : undefined);
  const detail = [ever_set ? `last sent ${plural(age, 'block')} ago` : 'none set yet', cause]
    .filter(Boolean)
    .join('; ');
  if (age > 2 * interval && (ever_set || cause))
    return fail(detail, 'Run `assay doctor`, and read the log of the `weights` workflow.');
  return cause || !ever_set
    ? warn(detail)
    : ok(last ? `${detail}, and ${last.status === 'committed' ? 'committed, not yet applied' : last.status}` : detail);
}
