// The Temporal dev server, on loopback, with its database in the data directory.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Log } from '../settings/log.js';
import { findTemporalCli, NO_PHONING_HOME } from './temporal-cli.js';

const HOST = '127.0.0.1';
const USUAL_UI_PORT = 8233;

/** Kills the server when descriptor 3 closes unannounced, so that not even `kill -9` of Assay leaves it behind. */
const WITH_LIFELINE = '(read _ <&3 || kill -9 $$) >/dev/null 2>&1 & exec "$@" 3<&-';

// One partition and eager activities save a third of the server's CPU.
const TUNING = [
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'system.enableActivityEagerExecution=true',
].flatMap((value) => ['--dynamic-config-value', value]);

export interface EmbeddedOptions {
  dataDir: string;
  namespace: string;
  /** 0 means any free port. Unset means the usual one, if it is free. */
  uiPort?: number | undefined;
  log: Log;
}

export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  stop(): Promise<void>;
}

/** Starts the server, and starts it again at the same address whenever it dies. The caller holds the directory's lock. */
export async function startEmbedded(options: EmbeddedOptions): Promise<EmbeddedServer> {
  const cli = await findTemporalCli();
  // The last port is kept, so that a grader beside the validator finds it again after a restart.
  const portFile = join(options.dataDir, 'temporal.port');
  const lastPort = Number(await readFile(portFile, 'utf8').catch(() => 0));
  let ports: Ports;
  let server: ChildProcess;
  for (let attempt = 1; ; attempt++) {
    const uiPort = options.uiPort || (await getPort({ host: HOST, port: options.uiPort ?? USUAL_UI_PORT }));
    ports = { port: await getPort({ host: HOST, port: lastPort || 0 }), uiPort };
    try {
      server = await launch(cli, options, ports);
      break;
    } catch (error) {
      // Another process can take a free port before the server binds it.
      if (attempt === 3) throw error;
    }
  }
  await writeFile(portFile, String(ports.port));

  let stopping = false;
  const supervised = (async () => {
    for (;;) {
      if (server.exitCode === null && server.signalCode === null) await once(server, 'exit');
      if (stopping) return;
      options.log.warn('The embedded Temporal server died; starting it again');
      try {
        server = await launch(cli, options, ports);
        if (stopping) server.kill('SIGKILL');
      } catch (error) {
        options.log.error(messageOf(error));
        if (!options.uiPort) ports.uiPort = await getPort({ host: HOST });
        await sleep(1000);
      }
    }
  })();

  return {
    address: `${HOST}:${ports.port}`,
    uiUrl: `http://${HOST}:${ports.uiPort}`,
    async stop() {
      stopping = true;
      // Its database commits before it acknowledges anything, and a polite stop waits seconds for idle pollers.
      server.kill('SIGKILL');
      await supervised;
    },
  };
}

interface Ports {
  port: number;
  uiPort: number;
}

function launch(cli: string, { dataDir, namespace }: EmbeddedOptions, { port, uiPort }: Ports): Promise<ChildProcess> {
  const args = [
    ['server', 'start-dev', '--ip', HOST, '--port', port, '--ui-port', uiPort, '--namespace', namespace],
    ['--db-filename', join(dataDir, 'temporal.sqlite'), '--sqlite-pragma', 'journal_mode=WAL'],
    ['--log-level', 'error', ...TUNING, ...NO_PHONING_HOME],
  ].flat();
  const server = spawn('/bin/sh', ['-c', WITH_LIFELINE, 'sh', cli, ...args.map(String)], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    env: { HOME: process.env.HOME, TEMPORAL_VERSION_CHECK_DISABLED: '1', TEMPORAL_DISABLE_NEWS_FETCH: 'true' },
    // Its own process group, so that Ctrl-C stops the workers before their server.
    detached: true,
  });
  const lifeline = (server.stdio[3] as Writable).on('error', () => {});
  let complaint = '';
  server.stderr?.on('data', (text: Buffer) => (complaint = (complaint + text.toString()).slice(-400)));
  return new Promise((resolve, reject) => {
    // Its own word that it is up: an answer on the port could be another server's.
    server.stdout?.on('data', (text: Buffer) => text.includes(`:${port}`) && resolve(server));
    server.on('error', reject).on('exit', () => {
      lifeline.end('\n');
      reject(new Error(`The embedded Temporal server did not start: ${printable(complaint, 400)}`));
    });
  });
}
