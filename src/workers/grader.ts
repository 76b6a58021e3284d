// The grader role. It holds no key, and takes work only while its sandbox passes the probe.
import { hostname } from 'node:os';
import pLimit from 'p-limit';
import { builtinExecutor, executeActivities } from '../activities/execute.js';
import { gradingActivities } from '../activities/grading.js';
import type { Db } from '../ledger/db.js';
import { REPORT_EVERY_MS, reportGrader, retireGrader } from '../ledger/graders.js';
import { namesOf } from '../ledger/identity.js';
import { sha256 } from '../protocol/hash.js';
import type { Backend } from '../sandbox/backend.js';
import { openBackend } from '../sandbox/choose.js';
import type { Runtime } from '../sandbox/supervised.js';
import type { Log } from '../settings/log.js';
import type { Settings } from '../settings/schema.js';
import type { Builtin } from '../verifiers/builtin/builtin.js';
import { capacityOf, Grader } from '../verifiers/builtin/grader.js';
import { BUILTINS, type Builtins } from '../verifiers/builtin/index.js';
import { builtinHash } from '../verifiers/builtin/registration.js';
import { Closers } from './closers.js';
import { tryLock } from './data-dir.js';
import { repeat } from './repeat.js';
import type { Temporal } from './temporal.js';
import type { RunningWorker } from './worker.js';

/** A sandbox that broke is probed again soon, and less often the longer it stays broken. */
const PROBE_EVERY_MS = { working: 300_000, justBroken: 2000, longBroken: 60_000 };
const SWEEP_EVERY_MS = 15_000;
/** Enough for a Docker daemon to restart. */
const PROBE_PATIENCE_MS = 30_000;

export interface GraderPlace {
  db: Db;
  dataDir: string;
  settings: Settings;
  temporal: Temporal;
  log: Log;
  builtins?: Partial<Builtins> | undefined;
  probePatienceMs?: number | undefined;
}

/** The same after a restart, so that a worker knows its own orphans; different for each live worker. */
export function claimWorkerId(dataDir: string, closers: Closers): string {
  for (let slot = 0; ; slot++) {
    const unlock = tryLock(dataDir, `grader-${slot}`);
    if (!unlock) continue;
    closers.add(unlock);
    return sha256([hostname(), dataDir, slot].join('\0')).slice(0, 12);
  }
}

/** Resolves once each language's first probe is on record. */
export function startGraders(place: GraderPlace): Promise<Closers> {
  const { db, settings, log, builtins = BUILTINS } = place;
  return Closers.unlessItFails(async (closers) => {
    const workerId = claimWorkerId(place.dataDir, closers);
    const backend = await openBackend(settings, workerId);
    closers.add(() => retireGrader(db, workerId).catch(() => {}));
    // A daemon that is away shows in the probe already.
    closers.own(
      repeat(
        'remove orphans',
        log,
        () => SWEEP_EVERY_MS,
        () => backend.removeOrphans().catch(() => {}),
      ),
    );
    const serving = Object.values(builtins).map(async (builtin) => {
      const runtime = builtin.runtime(settings);
      return runtime && serve(place, { workerId, backend, builtin, runtime });
    });
    closers.add(() => Promise.allSettled(serving.map(async (served) => (await served)?.close())));
    await Promise.all(serving);
    return closers;
  });
}

interface Offer {
  workerId: string;
  backend: Backend;
  builtin: Builtin;
  runtime: Runtime;
}

async function serve(
  place: GraderPlace,
  { workerId, backend, builtin, runtime }: Offer,
): Promise<{ close(): Promise<void> }> {
  const { db, settings, temporal, log, probePatienceMs = PROBE_PATIENCE_MS } = place;
  const { language } = builtin;
  const [names, hash] = [await namesOf(db), builtinHash(builtin, runtime)];
  const grader = new Grader(builtin, runtime, backend, capacityOf(runtime, settings.VALIDATOR_VERIFY_CONCURRENCY));
  const stop = new AbortController();
  let problem: string | undefined;
  let [probedAt, changedAt] = [-Infinity, 0];
  const report = (): Promise<void> =>
    reportGrader(db, {
      worker_id: workerId,
      language,
      host: hostname(),
      backend: backend.name,
      content_hash: hash,
      problem: problem ?? null,
    });

  // One probe at a time. Those who wait share the next, which is sure to start after they asked.
  const oneProbe = pLimit(1);
  const probe = (askedAt = performance.now()): Promise<boolean> =>
    oneProbe(async () => {
      if (probedAt > askedAt) return !problem;
      const first = probedAt === -Infinity;
      probedAt = performance.now();
      const found = await grader.probe();
      const changed = first || Boolean(found) !== Boolean(problem);
      problem = found;
      if (changed) {
        changedAt = probedAt;
        log[found ? 'warn' : 'info'](
          `The ${language} sandbox on ${backend.name} ${found ? `does not work: ${found}` : 'works'}`,
        );
      }
      if (found) await report();
      return !found;
    });

  const ownQueue = names.workerQueue(`${workerId}-${language}`);
  const activities = {
    ...gradingActivities({
      db,
      grader,
      ownQueue,
      allCases: settings.REWARD_PARTIAL_CREDIT,
      probe,
      probePatienceMs,
      log,
      stopping: stop.signal,
    }),
    ...executeActivities(db, builtinExecutor(db, grader)),
  };
  let own: RunningWorker | undefined;
  let shared: RunningWorker | undefined;

  async function tend(): Promise<void> {
    const { working, justBroken, longBroken } = PROBE_EVERY_MS;
    const pauseMs = problem ? Math.min(longBroken, justBroken + (probedAt - changedAt) / 10) : working;
    if (performance.now() - probedAt > pauseMs) await probe();
    if (problem) {
      // What it had taken from the shared queue is cancelled, and goes to another grader.
      await shared?.stop();
      shared = undefined;
    } else {
      own ??= await temporal.startWorker({ taskQueue: ownQueue, activities });
      shared ??= await temporal.startWorker({ taskQueue: names.graderQueue(hash), activities });
    }
    await report();
  }

  await tend();
  const tending = repeat('tend the grader', log, () => REPORT_EVERY_MS, tend);
  return {
    async close() {
      stop.abort();
      await Promise.all([tending.close(), grader.close()]);
      await Promise.all([own?.stop(), shared?.stop()]);
    },
  };
}
