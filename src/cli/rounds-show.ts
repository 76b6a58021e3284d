import { namedRound } from '../ledger/rounds.js';
import { duration, shortKey, timestamp } from '../reports/format.js';
import { legendOf, spaced } from '../reports/reasons.js';
import { gradersOf, type RoundReport, roundReport, STEPS, verdictOf } from '../reports/rounds.js';
import { CASE_STATUSES } from '../rules/verdict.js';
import { type CommonOptions, withLedger } from './context.js';
import { fields, report, table } from './print.js';

const NOT_RUN = '-';

export function show(id: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => report(options, await roundReport(db, await namedRound(db, id)), render));
}

function render(round: RoundReport): string {
  const { timings, miners } = round;
  const steps = [...STEPS, 'total' as const].filter((step) => timings[`${step}_ms`] !== null);
  const heading = fields([
    ['Round', round.id],
    ['Outcome', round.outcome ? `${round.outcome}: ${round.reason}` : `open, ${round.phase}`],
    ['Revoked', round.revoked && `${round.revoked} (the round counts in no score until it is regraded)`],
    ['Opened', timestamp(round.opened_at)],
    ['Challenge', round.challenge_id],
    ['Problem', round.problem_id && `${round.problem_id} (${round.language})`],
    ['Grader', gradersOf(round)],
    ['Grading', (round.grading ?? 1) > 1 ? `number ${round.grading}, which supersedes the earlier ones` : null],
    ['Timings', steps.map((step) => `${step} ${duration(timings[`${step}_ms`])}`).join(', ')],
  ]);
  if (miners.length === 0) return heading;

  const grid = table(
    ['uid', 'hotkey', 'latency', 'verdict', 'passed/run', 'payment', `cases (${round.num_tests ?? 'hidden'})`],
    miners.map((miner) => [
      miner.uid,
      shortKey(miner.hotkey),
      duration(miner.latency_ms),
      verdictOf(miner),
      miner.result && `${miner.num_passed}/${miner.num_run}`,
      miner.payment?.toFixed(4),
      miner.marks.padEnd(round.num_tests ?? 0, NOT_RUN),
    ]),
  );
  const legend = legendOf(miners).map((status) => `${CASE_STATUSES[status].mark} ${spaced(status)}`);
  return [heading, grid, [...legend, `${NOT_RUN} not run`].join('   ')].join('\n');
}
