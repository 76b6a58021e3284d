// The registry's commands that run fixtures.
import { startConformance } from '../activities/registry.js';
import { type Contract, getContract } from '../ledger/contracts.js';
import type { Db } from '../ledger/db.js';
import { retractFixture } from '../ledger/fixtures.js';
import { getImplementation, type Implementation, listImplementations } from '../ledger/implementations.js';
import { recordOf } from '../ledger/records.js';
import { plural } from '../reports/format.js';
import { messageOf, UsageError } from '../rules/errors.js';
import { builtinOf } from '../verifiers/builtin/index.js';
import { stageOf } from '../verifiers/inputs.js';
import { loadFixtures, registerPackage } from '../verifiers/package.js';
import { withWorkbench } from '../workers/workbench.js';
import { type CommonOptions, type Context, withLedger } from './context.js';
import { fields, report } from './print.js';
import { reportImplementation } from './verifier-records.js';

/** One that cannot run here stays as it was. Resolves to why, by id. */
async function runFixtures(db: Db, context: Context, implementations: Implementation[]): Promise<Map<string, string>> {
  const unrun = new Map<string, string>();
  if (implementations.length === 0) return unrun;
  await withWorkbench({ db, ...context }, async (workbench) => {
    for (const implementation of implementations) {
      const pin = await workbench.pinFor(implementation).catch(messageOf);
      if (typeof pin === 'object') await (await startConformance(workbench, pin)).result();
      else unrun.set(implementation.id, pin ?? `No grader runs the build of ${implementation.id}.`);
    }
  });
  return unrun;
}

async function pendingOf(db: Db, contractId: string): Promise<Implementation[]> {
  return (await listImplementations(db)).filter(
    (one) => one.contract_id === contractId && one.conformance === 'pending' && !one.yanked_at,
  );
}

async function conclude(db: Db, id: string, unrun: Map<string, string>, options: CommonOptions): Promise<void> {
  const implementation = await getImplementation(db, id);
  reportImplementation(options, implementation);
  if (unrun.has(id)) throw new Error(`${unrun.get(id)} Once that is mended, run \`assay verifier conform ${id}\`.`);
  if (implementation.conformance !== 'passed') process.exitCode = 1;
}

export function register(dir: string, options: CommonOptions & { runtime?: string }): Promise<void> {
  return withLedger(options, async (db, context) => {
    const { id, contract_id } = await registerPackage(db, dir, options.runtime);
    await conclude(db, id, await runFixtures(db, context, await pendingOf(db, contract_id)), options);
  });
}

export function conform(id: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db, context) => {
    const implementation = await getImplementation(db, id);
    if (implementation.yanked_at) throw new UsageError(`${id} was yanked, and runs nothing new.`);
    await conclude(db, id, await runFixtures(db, context, [implementation]), options);
  });
}

/** Changes a contract's fixtures, and has its implementations run them again. `change` says what it did. */
function changeFixtures(
  contractName: string,
  options: CommonOptions,
  change: (db: Db, contract: Contract) => Promise<{ added: number } | { retracted: string }>,
): Promise<void> {
  return withLedger(options, async (db, context) => {
    const contract = await getContract(db, contractName);
    const changed = await change(db, contract);
    const affected = await pendingOf(db, contract.id);
    const unrun = await runFixtures(db, context, affected);
    const implementations = await Promise.all(
      affected.map(async ({ id }) => recordOf(await getImplementation(db, id))),
    );
    report(options, { ...changed, implementations }, () =>
      fields([
        'added' in changed ? ['Added', plural(changed.added, 'fixture')] : ['Retracted', changed.retracted],
        ...implementations.map(({ id, conformance }): [string, string] => [
          id,
          `${conformance.status}. ${unrun.get(id) ?? ''}`,
        ]),
      ]),
    );
  });
}

export function addFixtures(contractName: string, dir: string, options: CommonOptions): Promise<void> {
  return changeFixtures(contractName, options, async (db, contract) => ({
    added: await loadFixtures(db, contract, dir),
  }));
}

export function retract(
  contractName: string,
  key: string,
  options: CommonOptions & { reason: string; stage?: string },
): Promise<void> {
  return changeFixtures(contractName, options, async (db, contract) => {
    if (Object.hasOwn(builtinOf(contract.id)?.fixtures ?? {}, key))
      throw new UsageError(`Fixture ${key} ships with Assay, and cannot be retracted.`);
    await retractFixture(
      db,
      { contract_id: contract.id, stage_key: stageOf(contract, options.stage).key },
      key,
      options.reason,
    );
    return { retracted: key };
  });
}
