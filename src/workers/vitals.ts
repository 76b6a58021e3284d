// Measures what the ledger cannot know by itself, and notes it there every few seconds.
import { hostname } from 'node:os';
import { isGrpcDeadlineError } from '@temporalio/client';
import { tsToMs } from '@temporalio/common';
import type { Db } from '../ledger/db.js';
import { liveGraders, REPORT_EVERY_MS } from '../ledger/graders.js';
import { namesOf } from '../ledger/identity.js';
import { clearVitals, noteVitals } from '../ledger/vitals.js';
import { SAFE_SKEW_MS } from '../reports/checks.js';
import { datasetDir } from '../reports/dataset/export.js';
import { freeBytes } from '../reports/disk.js';
import { messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Log } from '../settings/log.js';
import type { Settings } from '../settings/schema.js';
import { knock } from '../transport/service.js';
import { repeat } from './repeat.js';
import type { Temporal } from './temporal.js';

const TEMPORAL_LIMIT_MS = 5000;
/** A worker renews its poll at least once a minute. */
const POLL_LIMIT_MS = 120_000;
const QUEUE_TYPES = { workflow: 1, activity: 2 } as const;
/** The service is not ours, so it is asked for the time seldom, unless the last answer was bad or missing. */
const CLOCK_EVERY_MS = { good: 900_000, bad: 60_000 };

export interface Watched {
  db: Db;
  settings: Settings;
  dataDir: string;
  temporal: Temporal;
  log: Log;
  dryRun?: boolean | undefined;
}

export function watchVitals(watched: Watched, statusUrl: string): { close(): Promise<void> } {
  const { db, settings, dataDir, temporal, log } = watched;
  const started_at = Date.now();
  let clock_skew_ms: number | null = null;
  const clockPauseMs = (): number =>
    CLOCK_EVERY_MS[clock_skew_ms !== null && Math.abs(clock_skew_ms) <= SAFE_SKEW_MS ? 'good' : 'bad'];

  const comparing = repeat('compare clocks', log, clockPauseMs, async (signal) => {
    const answer = await knock(settings, signal).catch(() => undefined);
    clock_skew_ms = answer?.skewMs ?? null;
  });
  const note = async (signal: AbortSignal): Promise<void> =>
    noteVitals(db, {
      host: hostname(),
      started_at,
      dry_run: watched.dryRun ? 1 : 0,
      status_url: statusUrl,
      temporal_url: temporal.uiUrl ?? null,
      polling_problem: await pollingProblem(db, temporal, signal),
      free_bytes: await freeBytes([dataDir, datasetDir(watched)]),
      clock_skew_ms,
    });
  const noting = repeat("note the validator's health", log, () => REPORT_EVERY_MS, note);
  return {
    async close() {
      await Promise.all([comparing.close(), noting.close()]);
      // If the ledger is gone too, the note goes stale by itself.
      await clearVitals(db).catch(() => {});
    },
  };
}

/** Asks the server, since a worker that has stopped polling may not know it. */
async function pollingProblem(db: Db, { client, namespace }: Temporal, signal: AbortSignal): Promise<string | null> {
  const names = await namesOf(db);
  const hashes = (await liveGraders(db)).filter(({ problem }) => problem === null).map((g) => g.content_hash);
  const queues = [
    { name: names.validatorQueue, kind: 'workflow' as const },
    ...[names.validatorQueue, ...new Set(hashes.map(names.graderQueue))].map((name) => ({
      name,
      kind: 'activity' as const,
    })),
  ];
  // Not a timeout signal: the client leaves its listener on that, and Node then keeps the signal and the call for good.
  const deadline = Date.now() + TEMPORAL_LIMIT_MS;
  const limited = <T>(call: () => Promise<T>): Promise<T> =>
    client.withAbortSignal(signal, () => client.withDeadline(deadline, call));
  try {
    for (const { name, kind } of queues) {
      const { pollers } = await limited(() =>
        client.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType: QUEUE_TYPES[kind] }),
      );
      const polled = pollers.some(({ lastAccessTime }) => Date.now() - tsToMs(lastAccessTime) < POLL_LIMIT_MS);
      if (!polled) return `no worker polls ${name} for ${kind} tasks`;
    }
    return null;
  } catch (error) {
    return isGrpcDeadlineError(error) ? 'Temporal does not answer' : printable(`Temporal fails: ${messageOf(error)}`);
  }
}
