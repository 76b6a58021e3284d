import { percent, shortKey } from '../reports/format.js';
import { bestFirst, type ScoreRow, scoreRows } from '../reports/scores.js';
import { type CommonOptions, withLedger } from './context.js';
import { bar, report, table } from './print.js';

export function scores(options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => report(options, await scoreRows(db), scoreTable));
}

/** Best first. Given the weights on chain, it adds them as a column. */
export function scoreTable(rows: readonly ScoreRow[], onChain?: readonly { uid: number; weight: number }[]): string {
  if (rows.length === 0) return 'No miners yet. Start the validator with `assay run`, or use `assay scores import`.';
  const chainWeights = new Map(onChain?.map(({ uid, weight }) => [uid, weight]));
  return table(
    ['uid', 'hotkey', 'score', '', 'weight', 'observations', ...(onChain ? ['on chain'] : [])],
    bestFirst(rows).map(({ uid, hotkey, score, weight, observations }) => [
      uid,
      shortKey(hotkey),
      score.toFixed(4),
      bar(Math.min(1, score)),
      percent(weight, 2),
      observations,
      ...(onChain ? [chainWeights.get(uid) ?? 0] : []),
    ]),
  );
}
