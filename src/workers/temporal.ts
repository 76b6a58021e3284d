// Finds Temporal: the operator's own server, a running validator's, or an embedded one.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, type TLSConfig } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import type { NativeConnection } from '@temporalio/worker';
import { messageOf, UsageError } from '../rules/errors.js';
import { createLog, type Log } from '../settings/log.js';
import type { Settings } from '../settings/schema.js';
import { Closers } from './closers.js';
import { readRunFile, tryLockDataDir } from './data-dir.js';
import { startEmbedded } from './embedded-temporal.js';
import type { RunningWorker, WorkerSpec } from './worker.js';

export interface TemporalPlace {
  dataDir: string;
  settings: Settings;
  log?: Log;
}

export interface Temporal {
  client: Client;
  address: string;
  namespace: string;
  uiUrl: string | undefined;
  startWorker(spec: WorkerSpec): Promise<RunningWorker>;
  /** Stops the workers that are still running, and the server if it is ours. */
  close(): Promise<void>;
}

/** For a command: works whether or not a validator is running. */
export async function withTemporal<T>(place: TemporalPlace, work: (temporal: Temporal) => Promise<T>): Promise<T> {
  const closers = new Closers();
  try {
    for (;;) {
      const joined = await joinTemporal(place);
      if (joined) return await work(closers.own(joined));
      const unlock = tryLockDataDir(place.dataDir);
      if (unlock) {
        closers.add(unlock);
        return await work(closers.own(await openTemporal(place)));
      }
      // Another command holds the lock, and its server will go with it; or a validator is still starting.
      await sleep(100);
    }
  } finally {
    await closers.close();
  }
}

/** Connects to a server that someone else runs; undefined if there is none. */
export async function joinTemporal(place: TemporalPlace): Promise<Temporal | undefined> {
  const { TEMPORAL_ADDRESS: address, TEMPORAL_UI_URL: uiUrl } = place.settings;
  const server = address ? { address, uiUrl } : readRunFile(place.dataDir);
  return server && connect(place, server, new Closers());
}

/** For the holder of the data directory's lock: the operator's own server, or else an embedded one. */
export async function openTemporal(place: TemporalPlace): Promise<Temporal> {
  const { dataDir, settings, log = createLog(settings.LOG_LEVEL) } = place;
  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, TEMPORAL_UI_URL: uiUrl } = settings;
  if (address) return connect(place, { address, uiUrl }, new Closers());
  return Closers.unlessItFails(async (closers) => {
    const server = await startEmbedded({ dataDir, namespace, uiPort: settings.TEMPORAL_UI_PORT, log });
    closers.add(() => server.stop());
    const temporal = await connect(place, { address: server.address, uiUrl: uiUrl ?? server.uiUrl }, closers);
    // The dev server would forget a round after a day.
    const config = { workflowExecutionRetentionTtl: msToTs('30 days') };
    await temporal.client.workflowService.updateNamespace({ namespace, config });
    return temporal;
  });
}

async function connect(
  { settings, log = createLog(settings.LOG_LEVEL) }: TemporalPlace,
  { address, uiUrl }: { address: string; uiUrl?: string | undefined },
  closers: Closers,
): Promise<Temporal> {
  const namespace = settings.TEMPORAL_NAMESPACE;
  const options = { address, ...(settings.TEMPORAL_ADDRESS && credentials(settings)) };
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 1000 };
  const connection = await Connection.connect({ ...options, channelArgs }).catch((error: unknown) => {
    throw new Error(`Cannot reach Temporal at ${address}: ${messageOf(error)}`);
  });
  closers.add(() => connection.close());

  // The worker library is slow to load, and many commands need only the client.
  let native: Promise<NativeConnection> | undefined;
  const workers = new Set<RunningWorker>();
  return {
    client: new Client({ connection, namespace }),
    address,
    namespace,
    uiUrl,
    async startWorker(spec) {
      const { installRuntime, runWorker } = await import('./worker.js');
      installRuntime(log);
      native ??= import('@temporalio/worker').then(({ NativeConnection }) => NativeConnection.connect(options));
      const worker = await runWorker({ connection: await native, namespace, log }, spec);
      workers.add(worker);
      return { stop: () => worker.stop().then(() => void workers.delete(worker)) };
    },
    async close() {
      await Promise.all([...workers].map((worker) => worker.stop()));
      // It refuses to close under a worker that could not say goodbye.
      await native?.then((opened) => opened.close()).catch(() => {});
      await closers.close();
    },
  };
}

/** An API key or any certificate implies TLS. */
function credentials(settings: Settings): { tls: TLSConfig | false; apiKey: string | undefined } {
  const read = (key: Extract<keyof Settings, `TEMPORAL_TLS_${string}`>): Buffer | undefined => {
    const path = settings[key];
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      throw new UsageError(`${key}: ${messageOf(error)}`);
    }
  };
  const serverRootCACertificate = read('TEMPORAL_TLS_SERVER_CA_CERT_PATH');
  const [crt, key] = [read('TEMPORAL_TLS_CLIENT_CERT_PATH'), read('TEMPORAL_TLS_CLIENT_KEY_PATH')];
  const apiKey = settings.TEMPORAL_API_KEY;
  const secure = settings.TEMPORAL_TLS ?? Boolean(apiKey ?? serverRootCACertificate ?? crt);
  return { tls: secure && { serverRootCACertificate, clientCertPair: crt && key && { crt, key } }, apiKey };
}
