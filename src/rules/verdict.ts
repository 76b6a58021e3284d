/** `inconclusive` is an exhausted limit and `error` is our own machinery. Only `verified` is paid. */
export type Result = 'verified' | 'refuted' | 'inconclusive' | 'error';

/** How a case can end: the result it gives a run when it is the first failure, and its mark in a grid. */
export const CASE_STATUSES = {
  passed: { result: 'verified', mark: '.' },
  wrong_answer: { result: 'refuted', mark: 'W' },
  runtime_error: { result: 'refuted', mark: 'R' },
  compile_error: { result: 'refuted', mark: 'C' },
  unserializable: { result: 'refuted', mark: 'U' },
  timeout: { result: 'inconclusive', mark: 'T' },
  memory_limit: { result: 'inconclusive', mark: 'M' },
  output_limit: { result: 'inconclusive', mark: 'O' },
  sandbox_error: { result: 'error', mark: 'E' },
} as const satisfies Record<string, { result: Result; mark: string }>;

export type CaseStatus = keyof typeof CASE_STATUSES;

/** What grading one program found. */
export interface Verdict {
  /** One entry for each case that ran, in order. Never empty. */
  statuses: CaseStatus[];
  numTests: number;
  /** What the first failing case returned or raised, bounded. Candidate text: for the ledger and the CLI only. */
  detail?: string;
}

export interface Summary {
  result: Result;
  /** The first failure, or `passed`. */
  reason: CaseStatus;
  numPassed: number;
  numRun: number;
  numTests: number;
  /** One mark for each case that ran, such as `...W`. */
  marks: string;
}

export function summarise({ statuses, numTests }: Verdict): Summary {
  const complete = numTests > 0 && statuses.length === numTests;
  const reason = statuses.find((status) => status !== 'passed') ?? (complete ? 'passed' : 'sandbox_error');
  return {
    result: CASE_STATUSES[reason].result,
    reason,
    numPassed: statuses.filter((status) => status === 'passed').length,
    numRun: statuses.length,
    numTests,
    marks: statuses.map((status) => CASE_STATUSES[status].mark).join(''),
  };
}

const MAX_RANGES = 12;

/** The cases of each status, counted from 1: `{passed: '1-3', wrong_answer: '4'}`. Long lists are cut. */
export function casesByStatus(marks: string): Record<string, string> {
  const statuses = Object.entries(CASE_STATUSES).filter(([, { mark }]) => marks.includes(mark));
  return Object.fromEntries(
    statuses.map(([status, { mark }]) => {
      const ranges = [...marks.matchAll(new RegExp(`[${mark}]+`, 'g'))].map(({ index, 0: { length } }) =>
        length > 1 ? `${index + 1}-${index + length}` : `${index + 1}`,
      );
      return [status, ranges.slice(0, MAX_RANGES).join(',') + (ranges.length > MAX_RANGES ? ',…' : '')];
    }),
  );
}
