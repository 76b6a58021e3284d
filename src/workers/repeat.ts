import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../rules/errors.js';
import type { Log } from '../settings/log.js';

/** Runs a chore now and then again after each pause, until it is closed. A failure is logged, and tried again. */
export function repeat(what: string, log: Log, pauseMs: () => number, chore: (signal: AbortSignal) => Promise<unknown>): { close(): Promise<void> } {
  const stop = new AbortController();
  const { signal } = stop;
  const running = (async () => {
    while (!signal.aborted) {
      await chore(signal).catch((error: unknown) => signal.aborted || log.warn(`Cannot ${what}: ${messageOf(error)}`));
      await sleep(pauseMs(), undefined, { signal }).catch(() => {});
    }
  })();
  return { close: () => (stop.abort(), running) };
}
