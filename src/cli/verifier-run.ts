// The registry's commands that execute an implementation on given inputs.
import { startOnRegistry } from '../activities/registry.js';
import { getContract } from '../ledger/contracts.js';
import { currentImplementation, getImplementation, type Implementation } from '../ledger/implementations.js';
import { runRecordOf } from '../ledger/records.js';
import { type Inputs, newId, type Run } from '../ledger/runs.js';
import { type Execution, findRun } from '../ledger/verifications.js';
import { plural } from '../reports/format.js';
import { UsageError } from '../rules/errors.js';
import { type Diff, diff as diffSides, type Side } from '../verifiers/diff.js';
import { type InputFiles, stageOf, storeInputs } from '../verifiers/inputs.js';
import { withWorkbench, type Workbench } from '../workers/workbench.js';
import { type CommonOptions, withLedger } from './context.js';
import { fields, report, table } from './print.js';

interface FileOptions extends CommonOptions {
  artifact?: Record<string, string>;
  reference?: Record<string, string>;
}

const filesOf = ({ artifact = {}, reference = {} }: FileOptions): InputFiles => ({ artifacts: artifact, reference });

export function run(contractName: string, options: FileOptions & { stage?: string }): Promise<void> {
  return withLedger(options, async (db, context) => {
    const contract = await getContract(db, contractName);
    const stage = stageOf(contract, options.stage);
    const current = await currentImplementation(db, { contract_id: contract.id, stage_key: stage.key });
    if (!current)
      throw new Error(
        `Stage ${stage.key} has no current implementation: none has passed its fixtures and is not yanked.`,
      );
    const [runId, inputs] = [newId('vrn'), await storeInputs(db, contract, stage, filesOf(options))];
    await withWorkbench({ db, ...context }, async (workbench) => {
      const pin = await workbench.pinFor(current);
      if (!pin) throw new Error(`No grader runs the build of ${current.id}. \`assay run\` registers this build's.`);
      await (
        await startOnRegistry(workbench, 'verification', runId, `Verify with ${current.id}`, { ...pin, runId, inputs })
      ).result();
    });
    const record = runRecordOf((await findRun(db, runId)) as Run);
    report(options, record, () =>
      fields([
        ['Result', record.reason && record.reason !== 'passed' ? `${record.result} (${record.reason})` : record.result],
        ['Score', record.score],
        ['Run', `${record.id}, by ${record.implementation_id} on ${record.backend}`],
        ['Evidence', Object.keys(record.evidence).join(', ')],
      ]),
    );
    if (record.result === 'error') process.exitCode = 1;
  });
}

async function sideOf(workbench: Workbench, implementation: Implementation): Promise<Side> {
  const pin = implementation.yanked_at ? undefined : await workbench.pinFor(implementation);
  const execute = async (inputs: Inputs[]): Promise<Execution[]> =>
    (
      await startOnRegistry<Execution[]>(workbench, 'differential', newId('vdf'), `Diff ${implementation.id}`, {
        ...pin,
        inputs,
      })
    ).result();
  return { implementation, execute: pin && execute };
}

export function diff(first: string, second: string, options: FileOptions & { limit: number }): Promise<void> {
  return withLedger(options, async (db, context) => {
    const [a, b] = [await getImplementation(db, first), await getImplementation(db, second)];
    if (a.id === b.id || a.contract_id !== b.contract_id || a.stage_key !== b.stage_key) {
      throw new UsageError('A diff is between two implementations of one stage.');
    }
    const contract = await getContract(db, a.contract_id);
    const stage = stageOf(contract, a.stage_key);
    const given = (options.artifact ?? options.reference) && (await storeInputs(db, contract, stage, filesOf(options)));
    const found = await withWorkbench({ db, ...context }, async (workbench) =>
      diffSides(db, [await sideOf(workbench, a), await sideOf(workbench, b)], given, options.limit),
    );
    report(options, found, renderDiff);
    if (found.disagreements.length > 0) process.exitCode = 1;
  });
}

function renderDiff({ a, b, compared, disagreements }: Diff): string {
  const summary = `${plural(disagreements.length, 'disagreement')} on ${plural(compared, 'input')}.`;
  const rows = disagreements.map((found) => [
    found.run_id ?? 'the given files',
    found.round,
    found.uid,
    ...[found.a, found.b].map(({ result, score, reason }) =>
      [result, score, reason].filter((part) => part !== null).join(', '),
    ),
  ]);
  return rows.length > 0 ? `${table(['inputs of', 'round', 'uid', a, b], rows)}\n${summary}` : summary;
}
