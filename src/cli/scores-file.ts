import { hasHistory, type History, importHistories } from '../ledger/imports.js';
import { revokedRounds } from '../ledger/revocations.js';
import { readStandings } from '../ledger/scores.js';
import { readRegularFile, replaceFile } from '../protocol/files.js';
import { awaitingRegrade, plural } from '../reports/format.js';
import { readScoreFile, writeScoreFile } from '../reports/score-file.js';
import { messageOf, UsageError } from '../rules/errors.js';
import { type CommonOptions, withLedger } from './context.js';
import { report } from './print.js';

/** A full subnet's file has 2 MB. */
const MAX_FILE_BYTES = 128 * 2 ** 20;

export async function importFile(file: string, options: CommonOptions): Promise<void> {
  const bytes = await readRegularFile(file, MAX_FILE_BYTES);
  let histories: History[];
  try {
    histories = readScoreFile(bytes);
  } catch (error) {
    throw new UsageError(`Cannot import ${file}: ${messageOf(error)}. Nothing was changed.`);
  }
  const imported = await withLedger(options, (db) => importHistories(db, histories));
  report(options, imported, ({ observations, miners, skipped_uids }) => {
    const skipped = skipped_uids.length > 0 ? ` These uids have changed hands: ${skipped_uids.join(', ')}.` : '';
    return `Imported ${plural(observations, 'observation')} of ${plural(miners, 'miner')}.${skipped}`;
  });
}

export function exportFile(file: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => {
    // The target is often the reference's own file, and a mistyped --data-dir must not blank it.
    if (!(await hasHistory(db))) throw new UsageError(`This ledger has no score history, so ${file} was not written.`);
    const standings = await readStandings(db);
    await replaceFile(file, writeScoreFile(standings));
    const miners = standings.filter(({ window }) => window.length > 0).length;
    const waiting = (await revokedRounds(db)).length;
    report(options, { file, miners, waiting_rounds: waiting }, () =>
      `Wrote the history of ${plural(miners, 'miner')} to ${file}. ${awaitingRegrade(waiting)}`.trim(),
    );
  });
}
