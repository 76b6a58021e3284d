import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../rules/errors.js';
import type { Log } from '../settings/log.js';

/** Runs a chore now and then again after each pause, until it is closed. A failure is logged, and tried again. */
export function repeat(
  what: string,
  log: Log,
  pauseMs: () => number,
  chore: (signal: AbortSignal) => Promise<unknown>,
): { close(): Promise<void> } {
  let turn = new AbortController();
  const running = (async () => {
    while (!turn.signal.aborted) {
      // A new signal for each turn, since Temporal's client never takes its listeners off one.
      const { signal } = (turn = new AbortController());
      await chore(signal).catch((error: unknown) => signal.aborted || log.warn(`Cannot ${what}: ${messageOf(error)}`));
      await sleep(pauseMs(), undefined, { signal }).catch(() => {});
    }
  })();
  return { close: () => (turn.abort(), running) };
}
