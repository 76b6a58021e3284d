import { WorkflowNotFoundError } from '@temporalio/client';
import { namesOf } from '../ledger/identity.js';
import { notePacing, readPacing } from '../ledger/pacing.js';
import { ON_CADENCE, PAUSED, RESUME } from '../rules/pacing.js';
import { withTemporal } from '../workers/temporal.js';
import { type CommonOptions, withLedger } from './context.js';
import { print } from './print.js';

export function resume(options: CommonOptions): Promise<void> {
  return withLedger(options, async (db, context) => {
    if ((await readPacing(db))?.why !== PAUSED) return print('Leasing is not paused.');
    const { rounds } = await namesOf(db);
    await withTemporal(context, ({ client }) => client.workflow.getHandle(rounds).signal(RESUME)).catch(
      (error: unknown) => {
        // The next workflow takes its wait from the ledger.
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      },
    );
    await notePacing(db, Date.now(), ON_CADENCE);
    print('The pause is lifted.');
  });
}
