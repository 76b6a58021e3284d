import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import { afterAll } from '@jest/globals';
import { packagePath } from '../../src/settings/paths.js';

const running = new Set<ReturnType<typeof startAssay>>();
afterAll(() => Promise.all([...running].map((process) => process.stop())));

/** Starts the built `assay` command away from the checkout, so that no `.env` of the developer's is read. */
export function startAssay(args: string[], env: Record<string, string | undefined> = {}, cwd = tmpdir()) {
  const child = spawn(process.execPath, [packagePath('dist', 'cli', 'main.js'), ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (code) => resolve({ code, ...output })),
  );
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), done);
  const started = { child, output, done, stop };
  running.add(started);
  void done.then(() => running.delete(started));
  return started;
}

export const assay = (...args: Parameters<typeof startAssay>) => startAssay(...args).done;

/** Runs a reporting command with `--json`, and fails with its error if it fails. */
export async function assayJson(args: string[], env?: Record<string, string | undefined>) {
  const { code, stdout, stderr } = await assay([...args, '--json'], env);
  if (code !== 0) throw new Error(`assay ${args.join(' ')} exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}
