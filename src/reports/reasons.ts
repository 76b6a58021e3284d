// Reason codes in words. The words are ours, so they are safe wherever the codes are.
import type { Reason } from '../ledger/schema/rounds.js';
import { EXCUSES, type Excuse, FAULTS } from '../rules/outcomes.js';
import { CASE_STATUSES, type CaseStatus } from '../rules/verdict.js';

export const REASONS: Record<Reason | Excuse, string> = {
  ...FAULTS,
  ...EXCUSES,
  passed: 'it passed every case',
  wrong_answer: 'it returned a wrong value',
  runtime_error: 'it raised an error',
  compile_error: 'it did not compile or load',
  unserializable: 'it returned something that is not JSON',
  timeout: 'it ran out of time',
  memory_limit: 'it ran out of memory',
  output_limit: 'it passed the output limit',
  sandbox_error: 'it broke its sandbox, which works for other programs',
  not_serving: 'it was not serving when the round was dealt',
  imported: 'it was imported from a score file, which keeps no reasons',
};

export const spaced = (code: string): string => code.replaceAll('_', ' ');

const STATUSES = Object.keys(CASE_STATUSES) as CaseStatus[];
const STATUS_OF_MARK = new Map<string, CaseStatus>(STATUSES.map((status) => [CASE_STATUSES[status].mark, status]));

export const statusesOf = (marks: string): CaseStatus[] =>
  [...marks].map((mark) => STATUS_OF_MARK.get(mark) ?? 'sandbox_error');

/** The statuses that occur in these rows of a grid, in their usual order. */
export function legendOf(rows: readonly { marks: string }[]): CaseStatus[] {
  return STATUSES.filter((status) => rows.some(({ marks }) => marks.includes(CASE_STATUSES[status].mark)));
}
