import { builtinFor } from '../activities/pin.js';
import { regradeObstacle, startRegrade } from '../activities/regrade.js';
import { currentImplementation } from '../ledger/implementations.js';
import { entriesOf, type Entry } from '../ledger/observations.js';
import { namedRound } from '../ledger/rounds.js';
import { plural } from '../reports/format.js';
import { stageIdOf } from '../verifiers/builtin/registration.js';
import { withWorkbench } from '../workers/workbench.js';
import { type CommonOptions, withLedger } from './context.js';
import { report, table } from './print.js';

interface Standing {
  reason: string | null;
  payment: number | null;
}

const standingOf = (entry: Entry | undefined): Standing => ({
  reason: entry?.fault ?? entry?.run?.reason ?? null,
  payment: entry?.payment ?? null,
});

const wordOf = ({ reason, payment }: Standing): string => `${reason ?? 'not scored'} ${payment?.toFixed(4) ?? ''}`;

export function regrade(id: string, options: CommonOptions & { apply?: boolean }): Promise<void> {
  return withLedger(options, async (db, context) => {
    const round = await namedRound(db, id);
    const obstacle = await regradeObstacle(db, round);
    if (obstacle) throw new Error(obstacle);
    const current = await currentImplementation(db, stageIdOf(builtinFor(round)));
    const apply = Boolean(options.apply);
    const { grading, implementationId, applied } = await withWorkbench({ db, ...context }, async (workbench) => {
      if (!current || !(await workbench.pinFor(current))) {
        throw new Error(`No conforming ${round.language} grader is ready. Give the validator's --config, or start it.`);
      }
      return (await startRegrade(workbench, { roundId: round.id, apply })).result();
    });
    if (applied !== apply) throw new Error(`Another regrade of round ${round.id} was running. Try again.`);

    const before = round.grading === null ? [] : await entriesOf(db, { roundId: round.id, grading: round.grading });
    const changes = (await entriesOf(db, { roundId: round.id, grading }))
      .map((entry, seat) => ({ uid: entry.uid, before: standingOf(before[seat]), after: standingOf(entry) }))
      .filter((change) => JSON.stringify(change.before) !== JSON.stringify(change.after));
    report(options, { round: round.id, implementation_id: implementationId, applied, changes }, () => {
      const rows = changes.map((change) => [change.uid, wordOf(change.before), wordOf(change.after)]);
      const ending = applied ? 'It is applied.' : 'Nothing was changed; --apply does that.';
      const summary = `Regrading round ${round.id} with ${implementationId} changes ${plural(changes.length, 'miner')}. ${ending}`;
      return rows.length > 0 ? `${table(['uid', 'before', 'after'], rows)}\n${summary}` : summary;
    });
  });
}
