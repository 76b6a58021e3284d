// The workers that a command needs for the registry's workflows, whether or not a validator is running.
import { randomBytes } from 'node:crypto';
import { WorkflowFailedError } from '@temporalio/client';
import { rootCause } from '@temporalio/common';
import { executeActivities } from '../activities/execute.js';
import { type Pin, servedPin } from '../activities/pin.js';
import { registryActivities, type Starter } from '../activities/registry.js';
import { regradeActivities } from '../activities/regrade.js';
import { scoreActivities } from '../activities/score.js';
import { namesOf } from '../ledger/identity.js';
import type { Implementation } from '../ledger/implementations.js';
import { readVitals } from '../ledger/vitals.js';
import { withAvailableExecutor } from '../sandbox/choose.js';
import { Engine } from '../sandbox/engine.js';
import { createLog } from '../settings/log.js';
import { BUILTINS } from '../verifiers/builtin/index.js';
import { builtinHash } from '../verifiers/builtin/registration.js';
import { chooseBackend, executeContainer } from '../verifiers/container.js';
import { Closers } from './closers.js';
import { claimWorkerId, type GraderPlace, startGraders } from './grader.js';
import { withTemporal } from './temporal.js';

export async function startRegistryWorker(parts: Pick<GraderPlace, 'db' | 'temporal' | 'log'>): Promise<void> {
  const activities = { ...registryActivities(parts), ...regradeActivities(parts), ...scoreActivities(parts) };
  await parts.temporal.startWorker({ taskQueue: (await namesOf(parts.db)).registryQueue, workflows: true, activities });
}

export interface Workbench extends Starter {
  /** Where this implementation can be executed. Undefined for a built-in that no grader here or elsewhere runs. */
  pinFor(implementation: Implementation): Promise<Pin | undefined>;
}

/** A validator that was killed a moment ago still has its graders on record. */
const VALIDATOR_HEARD_MS = 7000;

async function builtinPin(
  place: GraderPlace,
  implementation: Implementation,
  closers: Closers,
): Promise<Pin | undefined> {
  const { db } = place;
  const running = Date.now() - ((await readVitals(db))?.seen_at ?? 0) < VALIDATOR_HEARD_MS;
  const served = running && (await servedPin(db, implementation));
  if (served) return served;
  for (const settings of [
    await withAvailableExecutor(place.settings),
    { ...place.settings, EXECUTOR: 'bubblewrap' as const },
  ]) {
    for (const builtin of Object.values(BUILTINS)) {
      const runtime = builtin.runtime(settings);
      if (!runtime || builtinHash(builtin, runtime) !== implementation.content_hash) continue;
      closers.own(await startGraders({ ...place, settings, builtins: { [builtin.language]: builtin } }));
      return servedPin(db, implementation);
    }
  }
  return servedPin(db, implementation);
}

async function containerPin(
  { db, dataDir, settings, temporal }: GraderPlace,
  implementation: Implementation,
  closers: Closers,
): Promise<Pin> {
  const engine = new Engine(settings, claimWorkerId(dataDir, closers));
  const parts = { db, engine, images: await chooseBackend(engine, implementation, settings.DOCKER_IMAGE) };
  await engine.removeOrphans();
  const queue = (await namesOf(db)).of(`command-${randomBytes(4).toString('hex')}`);
  const worker = await temporal.startWorker({
    taskQueue: queue,
    activities: executeActivities(db, (...args) => executeContainer(parts, ...args)),
  });
  closers.add(() => worker.stop());
  return { implementationId: implementation.id, queue };
}

export function withWorkbench<T>(
  given: Pick<GraderPlace, 'db' | 'dataDir' | 'settings'>,
  work: (workbench: Workbench) => Promise<T>,
): Promise<T> {
  // A command speaks through its result.
  const log = createLog(given.settings.LOG_LEVEL === 'info' ? 'error' : given.settings.LOG_LEVEL);
  return withTemporal({ ...given, log }, async (temporal) => {
    const [place, closers] = [{ ...given, temporal, log }, new Closers()];
    const pinFor: Workbench['pinFor'] = (implementation) =>
      (implementation.kind === 'builtin' ? builtinPin : containerPin)(place, implementation, closers);
    try {
      await startRegistryWorker(place);
      return await work({ db: given.db, client: temporal.client, pinFor });
    } catch (error) {
      throw error instanceof WorkflowFailedError ? new Error(rootCause(error.cause) ?? error.message) : error;
    } finally {
      await closers.close();
    }
  });
}
