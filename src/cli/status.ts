import { hostname } from 'node:os';
import { liveGraders } from '../ledger/graders.js';
import { allPass } from '../reports/checks.js';
import { relative } from '../reports/format.js';
import { sandboxFinding } from '../reports/health.js';
import { readStatus, type Status } from '../reports/status.js';
import { type CommonOptions, withLedger } from './context.js';
import { checkList, fields, report } from './print.js';

export function status(options: CommonOptions & { role?: string }): Promise<void> {
  return withLedger(options, async (db, { settings }) => {
    if (options.role === 'grader') {
      const graders = (await liveGraders(db)).filter(({ host }) => host === hostname());
      const checks = [{ name: 'sandbox', ...sandboxFinding(graders) }];
      report(options, { healthy: allPass(checks), checks, graders }, () => checkList(checks));
      process.exitCode = allPass(checks) ? 0 : 1;
    } else {
      const found = await readStatus(db, settings);
      report(options, found, render);
      process.exitCode = found.healthy ? 0 : 1;
    }
  });
}

function render(status: Status): string {
  const { now, last_scored: last, next_lease: next, open_rounds: open, weights } = status;
  const summary = fields([
    ['Health', status.healthy ? 'healthy' : 'UNHEALTHY'],
    ['Validator', status.hotkey && `${status.hotkey} on subnet ${status.netuid}`],
    ['Phase', status.phase],
    ['Open rounds', open.map(({ id, phase }) => `${id} (${phase})`).join(', ')],
    ['Last scored', last ? `round ${last.id}, ${relative(last.ended_at ?? now, now)}: ${last.reason}` : 'none yet'],
    ['Next lease', next && `${relative(Math.max(next.at, now), now)}: ${next.why}`],
    [
      'Weight age',
      weights.ever_set
        ? `${weights.age_blocks} blocks on chain; they are due every ${weights.interval_blocks}`
        : 'none set yet',
    ],
    [
      'Last applied',
      weights.last_applied &&
        `submission ${weights.last_applied.id}, sent ${relative(weights.last_applied.created_at, now)}`,
    ],
    ...status.graders.map(({ host, language, backend, problem }, index): [string, string] => [
      index === 0 ? 'Graders' : '',
      `${host}, ${language} on ${backend}: ${problem ?? 'ready'}`,
    ]),
    ['Status page', status.status_url],
    ['Temporal', status.temporal_url],
  ]);
  return `${summary}\n\n${checkList(status.checks)}`;
}
