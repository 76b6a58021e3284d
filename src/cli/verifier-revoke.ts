import { regradeRevoked } from '../activities/regrade.js';
import { currentImplementation, getImplementation } from '../ledger/implementations.js';
import { revokedRounds, revokeRuns } from '../ledger/revocations.js';
import { awaitingRegrade, plural } from '../reports/format.js';
import { withWorkbench } from '../workers/workbench.js';
import { type CommonOptions, withLedger } from './context.js';
import { report } from './print.js';

export function revoke(id: string, options: CommonOptions & { reason: string; run?: string[] }): Promise<void> {
  return withLedger(options, async (db, context) => {
    const implementation = await getImplementation(db, id);
    const revoked = await revokeRuns(db, id, options.reason, options.run);
    const waiting = async (): Promise<number> => (await revokedRounds(db)).length;
    const [affected, current] = [await waiting(), await currentImplementation(db, implementation)];

    // The ledger remembers what is left, so a validator goes on with it if this command is stopped.
    if (affected > 0 && current) {
      await withWorkbench({ db, ...context }, async (workbench) => {
        if (!(await workbench.pinFor(current))) return;
        for (
          let started = await regradeRevoked(workbench);
          started.length > 0;
          started = await regradeRevoked(workbench)
        ) {
          await Promise.all(started.map((handle) => handle.result()));
        }
      });
    }
    const left = await waiting();
    report(options, { revoked_runs: revoked, regraded_rounds: affected - left, waiting_rounds: left }, () => {
      const done = `Revoked ${plural(revoked, 'run')}, and regraded ${plural(affected - left, 'round')}.`;
      const caution =
        current?.id === id &&
        `${id} is still current, so it does the regrading. If it is at fault, yank it and revoke again.`;
      return [done, awaitingRegrade(left), caution].filter(Boolean).join('\n');
    });
  });
}
