// A validator process: everything that `assay run` starts, in order.
import { setTimeout as sleep } from 'node:timers/promises';
import { advisoryActivities } from '../activities/advisory.js';
import { askActivities } from '../activities/ask.js';
import { commitActivities } from '../activities/commit.js';
import { leaseActivities } from '../activities/lease.js';
import { type Hold, pacingActivities } from '../activities/pacing.js';
import { conformBuiltins } from '../activities/readiness.js';
import { regradeRevoked } from '../activities/regrade.js';
import { scoreActivities } from '../activities/score.js';
import type { Validator } from '../activities/validator.js';
import { weightActivities } from '../activities/weights.js';
import { Chain } from '../chain/connect.js';
import { loadHotkey } from '../chain/wallet.js';
import type { Db } from '../ledger/db.js';
import { bindLedger, namesOf } from '../ledger/identity.js';
import { retryConformance } from '../ledger/implementations.js';
import { openLedger } from '../ledger/open.js';
import { messageOf, UsageError } from '../rules/errors.js';
import { ProblemService } from '../transport/service.js';
import { BUILTINS } from '../verifiers/builtin/index.js';
import { registerBuiltin } from '../verifiers/builtin/registration.js';
import { Closers } from './closers.js';
import { tryLockDataDir, writeRunFile } from './data-dir.js';
import { type GraderPlace, startGraders } from './grader.js';
import { checkMainnetSettings, checkValidatorSettings, refuseUnimportedScores } from './preflight.js';
import { repeat } from './repeat.js';
import { ensureRounds, ensureSearchAttributes, scheduleWeights, wakeSchedule } from './schedules.js';
import { startStatus } from './status.js';
import { joinTemporal, openTemporal, type Temporal } from './temporal.js';
import { startRegistryWorker } from './workbench.js';

/** A command may be using the directory for a moment. */
const LOCK_WAIT_MS = 5000;
const TEND_EVERY_MS = 5000;

export interface ValidatorOptions extends Pick<
  GraderPlace,
  'dataDir' | 'settings' | 'log' | 'builtins' | 'probePatienceMs'
> {
  /** False leaves grading to other processes. */
  grades?: boolean;
  dryRun?: boolean | undefined;
  hold?: Hold;
  /** Gives up a start that is waiting for the chain. */
  signal?: AbortSignal;
}

export interface RunningValidator extends Validator {
  temporal: Temporal;
  statusUrl: string;
  close(): Promise<void>;
}

async function ownLedger({ dataDir, settings }: ValidatorOptions, closers: Closers): Promise<Db> {
  const db = await openLedger({ dataDir, databaseUrl: settings.DATABASE_URL });
  closers.add(() => db.destroy());
  return db;
}

async function lock(dataDir: string): Promise<() => void> {
  for (const giveUpAt = Date.now() + LOCK_WAIT_MS; Date.now() < giveUpAt; await sleep(100)) {
    const unlock = tryLockDataDir(dataDir);
    if (unlock) return unlock;
  }
  throw new UsageError(`--data-dir: another Assay process is using ${dataDir}.`);
}

async function awaitChain({ settings, log, signal }: ValidatorOptions): Promise<Chain> {
  for (;;) {
    try {
      return await Chain.connect(settings);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      log.warn(`Waiting for the chain: ${messageOf(error)}`);
      await sleep(2000, undefined, { signal });
    }
  }
}

export function startValidator(options: ValidatorOptions): Promise<RunningValidator> {
  const { dataDir, settings, log, grades = true, dryRun = false, builtins = BUILTINS } = options;
  return Closers.unlessItFails(async (closers) => {
    checkValidatorSettings(settings);
    const hotkey = loadHotkey(settings);
    closers.add(await lock(dataDir));
    const db = await ownLedger(options, closers);
    await refuseUnimportedScores(db, settings);

    const chain = closers.own(await awaitChain(options));
    if (chain.isMainnet) checkMainnetSettings(settings);
    // A mistyped NETUID must not bind the ledger for good.
    await chain.metagraph();
    await bindLedger(db, { genesis_hash: chain.genesisHash, netuid: settings.NETUID, hotkey: hotkey.address });
    for (const builtin of Object.values(builtins)) {
      const runtime = builtin.runtime(settings);
      if (runtime) await retryConformance(db, await registerBuiltin(db, builtin, runtime));
    }

    const temporal = closers.own(await openTemporal(options));
    await ensureSearchAttributes(temporal);
    const stop = new AbortController();
    const [names, service] = [await namesOf(db), new ProblemService(settings, hotkey)];
    const validator: Validator = {
      db,
      dataDir,
      settings,
      names,
      hotkey,
      chain,
      service,
      client: temporal.client,
      log,
      stopping: stop.signal,
    };

    // Graders go first, so that a round which resumes finds them.
    if (grades) closers.own(await startGraders({ ...options, db, temporal }));
    await startRegistryWorker({ db, temporal, log });
    const activities = {
      ...pacingActivities(validator, options.hold),
      ...leaseActivities(validator),
      ...askActivities(validator),
      ...commitActivities(validator),
      ...scoreActivities(validator),
      ...advisoryActivities(validator),
      ...weightActivities(validator, dryRun),
    };
    const worker = await temporal.startWorker({ taskQueue: names.validatorQueue, workflows: true, activities });
    closers.add(() => {
      const stopped = worker.stop();
      stop.abort();
      chain.close();
      return stopped;
    });

    await scheduleWeights(validator);
    const tend = (signal: AbortSignal): Promise<unknown> =>
      temporal.client.withAbortSignal(signal, () =>
        Promise.all([
          ensureRounds(validator),
          wakeSchedule(validator),
          conformBuiltins(validator),
          regradeRevoked(validator),
        ]),
      );
    closers.own(repeat('keep the workflows running', log, () => TEND_EVERY_MS, tend));
    const { url: statusUrl } = closers.own(await startStatus({ ...options, db, temporal }));
    await writeRunFile(dataDir, { pid: process.pid, address: temporal.address, uiUrl: temporal.uiUrl, statusUrl });
    return { ...validator, temporal, statusUrl, close: () => closers.close() };
  });
}

/** The grader role alone: on another host, or beside a validator that shares its data directory. */
export function startGraderOnly(options: ValidatorOptions): Promise<Closers> {
  return Closers.unlessItFails(async (closers) => {
    const temporal = await joinTemporal(options);
    if (!temporal)
      throw new UsageError('TEMPORAL_ADDRESS: is not set, and no validator is running in this data directory.');
    const db = await ownLedger(options, closers);
    closers.own(temporal);
    closers.own(await startGraders({ ...options, db, temporal }));
    return closers;
  });
}
