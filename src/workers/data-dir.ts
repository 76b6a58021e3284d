// Who is using a data directory. The locks are SQLite's, which the kernel lets go of when a process dies.
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { replaceFile } from '../protocol/files.js';
import { codeOf } from '../rules/errors.js';

export type Unlock = () => void;

/** What a running validator tells other commands. */
export interface RunFile {
  pid: number;
  address: string;
  uiUrl?: string | undefined;
  statusUrl?: string | undefined;
}

const runFile = (dataDir: string): string => join(dataDir, 'run.json');

/** Takes a named lock, or returns undefined if someone holds it. */
export function tryLock(dataDir: string, name: string): Unlock | undefined {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const database = new Database(join(dataDir, `${name}.lock`), { timeout: 0 });
  try {
    database.exec('pragma journal_mode = off; begin exclusive');
    return () => void database.close();
  } catch (error) {
    database.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

/** The lock of a validator, or of a command that runs its own Temporal server. */
export function tryLockDataDir(dataDir: string): Unlock | undefined {
  const unlock = tryLock(dataDir, 'run');
  if (unlock) rmSync(runFile(dataDir), { force: true });
  return unlock;
}

export function writeRunFile(dataDir: string, run: RunFile): Promise<void> {
  return replaceFile(runFile(dataDir), JSON.stringify(run));
}

/** Undefined unless a validator is running here now. */
export function readRunFile(dataDir: string): RunFile | undefined {
  try {
    const run = JSON.parse(readFileSync(runFile(dataDir), 'utf8')) as RunFile;
    const unlock = tryLockDataDir(dataDir);
    unlock?.();
    return unlock ? undefined : run;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || error instanceof SyntaxError) return undefined;
    throw error;
  }
}
