// Notices when a miner's silence could be our own fault. No miner can bring about either condition.
import pTimeout from 'p-timeout';
import { knock } from '../transport/service.js';
import type { Validator } from './validator.js';

const TICK_MS = 500;
/** A freeze this long, as of a paused host, can let a signature go stale or a deadline pass unread. */
const STALL_MS = 4000;
/** Together these notice any outage that is long enough to fail a send or to make a signature stale. */
const CHECK_EVERY_MS = 2500;
const ANSWER_WITHIN_MS = 3000;
/** The service is asked only if the chain has not answered by then. */
const CHAIN_FIRST_MS = 1000;
/** Failures come in crowds, which share one check. */
const CHECK_HOLDS_MS = 1000;

export type Reach = () => Promise<boolean>;

/** We count as offline only when neither the chain nor the service answers. */
export function reachOf({ chain, settings }: Pick<Validator, 'chain' | 'settings'>): Reach {
  const within = (milliseconds: number, answer: Promise<boolean>): Promise<boolean | undefined> =>
    pTimeout(answer, { milliseconds, message: false });
  return async () => {
    const ping = chain.ping();
    if (await within(CHAIN_FIRST_MS, ping)) return true;
    const either = Promise.any([ping.then((answered) => answered || Promise.reject()), knock(settings)]).then(
      Boolean,
      () => false,
    );
    return (await within(ANSWER_WITHIN_MS - CHAIN_FIRST_MS, either)) ?? false;
  };
}

/** Times are `performance.now()`. */
export class OutageWatch {
  readonly #timer = setInterval(() => this.#tick(), TICK_MS);
  #tickedAt = performance.now();
  #stalledAt = -Infinity;
  #offlineAt = -Infinity;
  #check = { at: performance.now() - CHECK_HOLDS_MS, done: Promise.resolve() };

  constructor(private readonly reach: Reach) {}

  stalledSince(since: number): boolean {
    this.#tick();
    return this.#stalledAt >= since;
  }

  /** Looks once more before it answers. */
  async offlineSince(since: number): Promise<boolean> {
    await this.#look(CHECK_HOLDS_MS);
    return this.#offlineAt >= since - CHECK_HOLDS_MS;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const now = performance.now();
    if (now - this.#tickedAt > STALL_MS) this.#stalledAt = now;
    this.#tickedAt = now;
    void this.#look(CHECK_EVERY_MS);
  }

  #look(maxAgeMs: number): Promise<void> {
    if (performance.now() - this.#check.at >= maxAgeMs) {
      const done = this.reach().then((online) => void (online || (this.#offlineAt = performance.now())));
      this.#check = { at: performance.now(), done };
    }
    return this.#check.done;
  }
}
