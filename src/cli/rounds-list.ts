import { latestRounds } from '../ledger/rounds.js';
import { duration, timestamp } from '../reports/format.js';
import { type RoundRow, roundRow } from '../reports/rounds.js';
import { printable } from '../rules/text.js';
import { type CommonOptions, withLedger } from './context.js';
import { report, table } from './print.js';

const ROWS_ON_A_SCREEN = 50;

export function list(options: CommonOptions & { limit?: number }): Promise<void> {
  // A script must not be handed a part as if it were the whole.
  const limit = options.limit ?? (options.json ? Number.MAX_SAFE_INTEGER : ROWS_ON_A_SCREEN);
  return withLedger(options, async (db) => report(options, (await latestRounds(db, limit)).map(roundRow), render));
}

function render(rounds: RoundRow[]): string {
  if (rounds.length === 0) return 'No rounds yet. `assay status` says what the validator is waiting for.';
  return table(
    ['round', 'opened', 'problem', 'outcome', 'reason', 'grading', 'total'],
    rounds.map(({ id, opened_at, problem_id, outcome, phase, reason, timings }) => [
      id,
      timestamp(opened_at),
      printable(problem_id ?? '', 32),
      outcome ?? `${phase}…`,
      printable(reason ?? '', 60),
      duration(timings.grade_ms),
      duration(timings.total_ms),
    ]),
  );
}
