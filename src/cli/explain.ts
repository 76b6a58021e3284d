import { explain as explainMiner, type Explained, type Explanation } from '../reports/explain.js';
import { awaitingRegrade, percent, plural, timestamp } from '../reports/format.js';
import { POLICY } from '../rules/policy.js';
import { printable } from '../rules/text.js';
import { type CommonOptions, withLedger } from './context.js';
import { fields, report } from './print.js';

const MARKS_PER_LINE = 50;

export function explain(who: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => report(options, await explainMiner(db, who), render));
}

function render(miner: Explanation): string {
  const { window, excused } = miner;
  const paid = window.filter(({ payment }) => payment > 0);
  const total = paid.reduce((sum, { payment }) => sum + payment, 0);
  const divisor =
    window.length < POLICY.windowMinSamples
      ? `${POLICY.windowMinSamples}, the least divisor, with ${plural(window.length, 'observation')}`
      : plural(window.length, 'observation');
  const marks = window.map(({ payment }) => (payment > 0 ? '█' : '·')).join('');
  const lines = marks.match(new RegExp(`.{1,${MARKS_PER_LINE}}`, 'g')) ?? [];
  const zeros = window.filter(({ payment }) => payment === 0);
  const importedZeros = zeros.filter(({ round }) => round === null).length;

  return [
    fields([
      ['Miner', `uid ${miner.uid}, ${miner.hotkey}`],
      ['Serving', miner.endpoint ?? 'no'],
      ['Score', `${miner.score.toFixed(4)} = ${total.toFixed(4)} paid / ${divisor}`],
      ['Weight', `${percent(miner.weight, 2)}, rank ${miner.rank} of ${miner.miners}`],
      ['Window', `${paid.length} paid (█) and ${plural(zeros.length, 'zero')} (·), oldest first`],
      ...lines.map((line): [string, string] => ['', line]),
    ]),
    ...(importedZeros > 0 ? [`${plural(importedZeros, 'zero')} came from a score file, which keeps no reasons.`] : []),
    ...zeros.filter(({ round }) => round !== null).map(renderZero),
    ...excused.map(({ round, why }) => `Round ${round} does not count: ${why}.`),
    ...(miner.revoked.length > 0 ? [awaitingRegrade(miner.revoked.length)] : []),
  ].join('\n\n');
}

function renderZero({ round, observed_at, reason, why, case: failed, detail }: Explained): string {
  const clip = (text: string | undefined): string | undefined => text && printable(text, 300);
  const heading = `Round ${round}, ${timestamp(observed_at)}, ${reason}: ${why}`;
  const facts = fields([
    ['  case', failed && `${failed.number} of ${failed.num_tests}, ${failed.entrypoint}`],
    ['  args', clip(failed?.args)],
    ['  kwargs', failed?.kwargs === '{}' ? undefined : clip(failed?.kwargs)],
    ['  expected', clip(failed?.expected)],
    [reason === 'wrong_answer' ? '  returned' : '  detail', clip(detail)],
  ]);
  return facts ? `${heading}\n${facts}` : heading;
}
