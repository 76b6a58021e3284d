// How a lease's lifetime is shared between asking miners and committing their answers.

const UNSTATED_LIFETIME_MS = 900_000;
const COMMIT_MARGIN_MS = 60_000;
/** A miner's exchange is cut off this long after the deadline that it was told. */
const GRACE_MS = 10_000;

export interface LeaseTimes {
  deadline_s: number;
  /** Unix seconds, or 0 if the lease does not say. */
  created_at: number;
  expires_at: number;
}

export interface Timing {
  expiresAt: number;
  /** No miner is waited for after this. */
  askUntil: number;
  deadlineS: number;
}

/**
 * The deadline comes from the lease's whole lifetime, never from what is left of it: time that we lost must show
 * as an excuse, not as a deadline that no one could meet.
 */
export function timingOf(lease: LeaseTimes, requestedAt: number, solveDeadlineS: number): Timing {
  const latest = requestedAt + 365 * 86_400_000;
  const expiresAt = Math.round(Math.min(1000 * lease.expires_at || requestedAt + UNSTATED_LIFETIME_MS, latest));
  const lifetimeMs = Math.max(0, expiresAt - Math.min(1000 * lease.created_at || Infinity, requestedAt));
  const marginMs = Math.round(Math.min(COMMIT_MARGIN_MS, lifetimeMs / 5));
  const deadlineS = Math.min(lease.deadline_s, solveDeadlineS, (lifetimeMs - 2 * marginMs) / 1000);
  return { expiresAt, askUntil: expiresAt - marginMs, deadlineS };
}

export interface Allowance {
  /** What the miner is told. Not above 0 when there is no time to ask at all. */
  deadlineS: number;
  /** When the exchange is cut off. */
  limitMs: number;
  short: boolean;
}

/** What a miner who is asked at `now` can be given. */
export function allowanceAt({ askUntil, deadlineS }: Omit<Timing, 'expiresAt'>, now: number): Allowance {
  const leftMs = askUntil - now;
  return {
    deadlineS: Math.min(deadlineS, leftMs / 1000),
    limitMs: Math.min(1000 * deadlineS + GRACE_MS, leftMs),
    short: leftMs < 1000 * deadlineS,
  };
}
