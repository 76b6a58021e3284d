// The built `assay` command, as a process of its own.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../src/settings/paths.js';
import { readRunFile } from '../src/workers/data-dir.js';

const MAIN = packagePath('dist', 'cli', 'main.js');

export type Env = Record<string, string | undefined>;

/** It runs in `dir`, so that no `.env` of the checkout's is read. */
export function startCommand(dir: string, args: string[], env: Env): ChildProcessWithoutNullStreams {
  return spawn(process.execPath, [MAIN, ...args], { cwd: dir, env: { ...process.env, ...env } });
}

/** Resolves to what it printed. `status` exits 1 for an unhealthy validator, which is an answer too. */
export async function runCommand(dir: string, args: string[], env: Env): Promise<string> {
  const options = { cwd: dir, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
  const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...args], options).catch(
    (error: Error & { stdout: string }) => (args[0] === 'status' && error.stdout ? error : Promise.reject(error)),
  );
  return stdout;
}

/** Reads a path of the validator that runs in `dir`. */
export async function getRoute(dir: string, path: string): Promise<void> {
  const response = await fetch(`${readRunFile(join(dir, 'data'))?.statusUrl}${path}`);
  const text = await response.text();
  if (!response.ok && path !== '/healthz') throw new Error(`${path}: ${text}`);
}

export async function stop(child: ChildProcessWithoutNullStreams, signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, 'exit');
}

export async function inScratchDir<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), 'assay-'));
  return work(dir).finally(() => rm(dir, { recursive: true, force: true }));
}
