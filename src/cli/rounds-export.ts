import { historyOf } from '../activities/archive.js';
import { findBlob, getBlob } from '../ledger/blobs.js';
import { namesOf } from '../ledger/identity.js';
import { namedRound } from '../ledger/rounds.js';
import { replaceFile } from '../protocol/files.js';
import { bundleOf } from '../reports/bundle/export.js';
import { withTemporal } from '../workers/temporal.js';
import { type CommonOptions, withLedger } from './context.js';
import { report } from './print.js';

export function exportRound(id: string, file: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db, context) => {
    const round = await namedRound(db, id);
    if (round.scored_at === null)
      throw new Error(`Round ${round.id} is ${round.outcome ?? 'still open'}, and only a scored round has a bundle.`);
    if (!(await findBlob(db, round.lease_hash ?? '')))
      throw new Error(`The evidence of round ${round.id} has been pruned.`);
    const workflowId = (await namesOf(db)).challenge(round.id);
    const history = round.history_hash
      ? (await getBlob(db, round.history_hash)).toString()
      : await withTemporal(context, ({ client }) => historyOf(client, workflowId));

    // It holds hidden cases and miners' code.
    await replaceFile(file, JSON.stringify(await bundleOf(db, round, history), null, 1), 0o600);
    report(
      options,
      { round: round.id, file },
      () => `Wrote round ${round.id} to ${file}. It holds the hidden cases, so share it with care.`,
    );
  });
}
