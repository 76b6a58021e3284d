/** What the `rounds` workflow carries from one round to the next. Times are Unix milliseconds. */
export interface RoundsState {
  ledgerId: string;
  nextLeaseAt: number;
  /** What the next lease waits for. */
  why: string;
  /** The uids still waiting for their turn. */
  rotation: number[];
  /** The last lease's commit quorum. It is forgotten in time, or one odd lease could stop leasing for good. */
  quorum?: { size: number; until: number } | undefined;
}

export const MAX_OPEN_ROUNDS = 3;
export const QUORUM_MEMORY_BLOCKS = 360;

export const ON_CADENCE = 'the release cadence';
export const PAUSED = 'a Retry-After pause';

/** The signal that lifts a pause. */
export const RESUME = 'resume';

/** What a round tells `rounds` once it has revealed or ended. */
export interface Release {
  roundId: number;
  rotation: number[];
  quorum?: number | undefined;
  /** Set when the service sent `Retry-After`. */
  deferUntil?: number | undefined;
}

/** A refusal's `Retry-After` replaces the cadence, even if it is sooner. With a lease in hand it can only defer. */
export function nextLease(onCadenceAt: number, release: Release): Pick<RoundsState, 'nextLeaseAt' | 'why'> {
  const { deferUntil, quorum } = release;
  const leased = quorum !== undefined;
  if (deferUntil === undefined || (leased && deferUntil <= onCadenceAt)) {
    return { nextLeaseAt: onCadenceAt, why: ON_CADENCE };
  }
  return { nextLeaseAt: deferUntil, why: PAUSED };
}
