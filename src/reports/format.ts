// Numbers and times as the commands and the status page word them.

export const percent = (fraction: number, digits = 1): string => `${(100 * fraction).toFixed(digits)}%`;

export const shortKey = (hotkey: string): string =>
  hotkey.length > 16 ? `${hotkey.slice(0, 8)}…${hotkey.slice(-6)}` : hotkey;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

const UNITS = [
  ['years', 365 * 86_400_000],
  ['days', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function duration(ms: number | null): string {
  if (ms === null) return '';
  const [unit, size] = UNITS.find(([name, size]) => ms >= (name === 's' ? size : 2 * size)) ?? ['ms', 1];
  const amount = ms / size;
  return `${amount < 10 && size > 1 ? amount.toFixed(1) : Math.round(amount)} ${unit}`;
}

export function relative(at: number, now: number): string {
  if (Math.abs(at - now) < 1000) return 'now';
  return at > now ? `in ${duration(at - now)}` : `${duration(now - at)} ago`;
}

export const timestamp = (at: number): string => `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')}Z`;

export const gibibytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GiB`;

/** Empty if no round is waiting. */
export const awaitingRegrade = (rounds: number): string =>
  rounds > 0
    ? `${plural(rounds, 'revoked round')} will count for no one until a conforming grader has regraded them.`
    : '';
