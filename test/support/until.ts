import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `check` gives something truthy. The limit only ends a hang, so it is generous. */
export async function until<T>(what: string, check: () => T | Promise<T>, limitMs = 90_000): Promise<NonNullable<T>> {
  const end = Date.now() + limitMs;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > end) throw new Error(`Gave up waiting for ${what}`);
    await sleep(50);
  }
}
