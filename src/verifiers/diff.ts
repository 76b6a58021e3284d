// Differential testing: where two implementations of one stage disagree, on inputs beyond the fixtures.
import { findBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { type Implementation, recordDifferential } from '../ledger/implementations.js';
import type { Inputs, Run } from '../ledger/runs.js';
import { type Execution, latestRuns } from '../ledger/verifications.js';
import { UsageError } from '../rules/errors.js';

type Answer = Pick<Execution, 'result' | 'score' | 'reason'>;

export interface Diff {
  a: string;
  b: string;
  compared: number;
  /** Each names the stored run whose inputs were used, unless files were given. */
  disagreements: {
    run_id: string | null;
    round: number | null;
    uid: number | null;
    inputs: Inputs;
    a: Answer;
    b: Answer;
  }[];
}

export interface Side {
  implementation: Implementation;
  /** Absent for one that is yanked, or a built-in of another build. Its stored runs speak for it. */
  execute?: ((inputs: Inputs[]) => Promise<Execution[]>) | undefined;
}

const keyOf = ({ artifacts, reference }: Inputs): string => JSON.stringify([artifacts, reference]);
const inputsOf = (run: Run): Inputs => JSON.parse(run.inputs) as Inputs;

/** On the given inputs, or else on those of each side's latest stored runs. It is recorded on the newer of the two. */
export async function diff(db: Db, sides: [Side, Side], given: Inputs | undefined, limit: number): Promise<Diff> {
  const stored = await Promise.all(sides.map(({ implementation }) => latestRuns(db, implementation.id, limit)));
  const byInputs = stored.map((runs) => new Map(runs.map((run) => [keyOf(inputsOf(run)), run])));
  const candidates = new Map<string, Run | undefined>(
    given ? [[keyOf(given), undefined]] : byInputs.flatMap((runs) => [...runs]),
  );
  const trials: { inputs: Inputs; run: Run | undefined }[] = [];
  for (const [key, run] of candidates) {
    const inputs = run ? inputsOf(run) : (given as Inputs);
    const blobs = await Promise.all(
      Object.values({ ...inputs.artifacts, ...inputs.reference }).map((hash) => findBlob(db, hash)),
    );
    if (blobs.every(Boolean) && sides.every(({ execute }, n) => execute ?? byInputs[n]?.has(key)))
      trials.push({ inputs, run });
  }
  if (trials.length === 0) {
    throw new UsageError(
      'There is nothing to compare on. Give files with --artifact and --reference; a side that cannot run needs stored runs.',
    );
  }

  const answers: Answer[][] = [];
  for (const [n, { execute }] of sides.entries()) {
    const known = new Map<string, Answer>(given && execute ? [] : byInputs[n]);
    const missing = trials.map(({ inputs }) => inputs).filter((inputs) => !known.has(keyOf(inputs)));
    for (const [index, execution] of ((missing.length > 0 && (await execute?.(missing))) || []).entries()) {
      known.set(keyOf(missing[index] as Inputs), execution);
    }
    answers.push(
      trials
        .map(({ inputs }) => known.get(keyOf(inputs)) as Answer)
        .map(({ result, score, reason }) => ({ result, score, reason })),
    );
  }

  const disagreements = trials.flatMap(({ inputs, run }, index) => {
    const [a, b] = answers.map((side) => side[index]) as [Answer, Answer];
    return a.result === b.result && a.score === b.score
      ? []
      : [{ run_id: run?.id ?? null, round: run?.round_id ?? null, uid: run?.uid ?? null, inputs, a, b }];
  });
  const [a, b] = [sides[0].implementation, sides[1].implementation];
  const [older, newer] = a.version_number < b.version_number ? [a, b] : [b, a];
  await recordDifferential(db, newer.id, older.id);
  return { a: a.id, b: b.id, compared: trials.length, disagreements };
}
