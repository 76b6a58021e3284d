// One language's grader on one sandbox backend. It limits its own concurrency, so callers just ask.
import { availableParallelism, totalmem } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Case, Suite } from '../../protocol/cases.js';
import { messageOf } from '../../rules/errors.js';
import { printable } from '../../rules/text.js';
import { CASE_STATUSES, type CaseStatus, summarise, type Verdict } from '../../rules/verdict.js';
import type { Backend } from '../../sandbox/backend.js';
import { type Abortable, type Frame, frames, type Runtime, Supervised } from '../../sandbox/supervised.js';
import type { Builtin } from './builtin.js';

const MAX_DETAIL_BYTES = 2000;
const HOST_RESERVE_BYTES = 2 * 2 ** 30;
/** What an idle sandbox costs its host, with room for a compiled program. */
const STAGED_BYTES = 16 * 2 ** 20;

export interface GradeOptions {
  /** Uses the sandbox staged under this key, if it is alive and holds this very code. */
  stagedAs?: string | undefined;
  /** Runs on after a failed case. */
  allCases?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface Capacity {
  /** How many programs may compile or run at once. */
  inFlight: number;
  /** How many sandboxes may wait for their cases. The rest start cold. */
  staged: number;
}

/** Programs in flight fit the memory even at their limit, and staged ones take at most a quarter of it. */
export function capacityOf({ limits }: Runtime, maxInFlight: number): Capacity {
  const fitting = Math.floor((totalmem() - HOST_RESERVE_BYTES) / limits.memoryBytes);
  return {
    inFlight: Math.max(1, Math.min(maxInFlight, fitting, 2 * availableParallelism())),
    staged: Math.floor(totalmem() / 4 / STAGED_BYTES),
  };
}

interface Staged {
  code: string;
  /** Absent while it waits for its turn. Resolves to undefined if it did not start. */
  started?: Promise<Supervised | undefined>;
  /** A sandbox is graded once, and then only waits to be removed. */
  claimed: boolean;
}

/** A suite, encoded once for all of a round's programs. */
interface Encoded {
  inputs: Buffer;
  /** For each case, an output that has passed. Right programs mostly agree to the byte, and need no parsing. */
  accepted: (Buffer | undefined)[];
}

export class Grader {
  readonly #slots: LimitFunction;
  readonly #removals = pLimit(availableParallelism());
  readonly #stagingTurns = pLimit(availableParallelism() + 1);
  readonly #staged = new Map<string, Staged>();
  readonly #encoded = new WeakMap<Suite, Encoded>();
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    readonly builtin: Builtin,
    readonly runtime: Runtime,
    readonly backend: Backend,
    private readonly capacity: Capacity,
  ) {
    this.#slots = pLimit(capacity.inFlight);
  }

  /** Starts a sandbox for the code, if memory allows. It runs no candidate code, and never rejects. */
  async stage(key: string, code: string): Promise<void> {
    if (this.#staged.size >= this.capacity.staged || this.#staged.has(key)) return;
    const staged: Staged = { code, claimed: false };
    this.#staged.set(key, staged);
    const start = (): unknown =>
      staged.claimed || (staged.started = this.#start(code, this.#closing.signal).catch(() => undefined));
    await this.#stagingTurns(() => this.#slots(start));
  }

  /** Removes, in the background, the staged sandboxes whose keys start with `prefix`. */
  unstage(prefix: string): void {
    for (const [key, staged] of this.#staged) {
      if (!key.startsWith(prefix)) continue;
      this.#staged.delete(key);
      staged.claimed = true;
      void this.#track(this.#removals(async () => (await staged.started)?.remove()));
    }
  }

  /** Rejects only when aborted: a failure of the machinery is a `sandbox_error` verdict. Reuse one `suite` object. */
  async grade(code: string, suite: Suite, options: GradeOptions = {}): Promise<Verdict> {
    const staged = this.#staged.get(options.stagedAs ?? '');
    const usable = staged && !staged.claimed && staged.code === code;
    if (staged) staged.claimed = true;
    const warm = usable ? await staged.started : undefined;
    return this.#track(this.#slots(() => this.#run(warm, code, suite, options)));
  }

  /** Grades a known-good program in a new sandbox. Resolves to what went wrong, or undefined if it passed. */
  async probe(): Promise<string | undefined> {
    // It takes no slot, so that slow candidates cannot hold it up.
    const verdict = await this.#track(this.#run(undefined, this.builtin.probe.code, this.builtin.probe.suite, {}));
    const { result, reason } = summarise(verdict);
    return result === 'verified'
      ? undefined
      : printable(`${result === 'error' ? '' : `${reason} `}${verdict.detail ?? ''}`.trim() || reason, 400);
  }

  /** Removes every sandbox that this grader started. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#removals.concurrency = 64;
    this.unstage('');
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#unfinished.add(work);
    return work.finally(() => this.#unfinished.delete(work));
  }

  async #start(code: string, signal: Abortable): Promise<Supervised> {
    signal.throwIfAborted();
    return Supervised.start(this.backend, this.runtime, code, signal);
  }

  #encode(suite: Suite): Encoded {
    const encoded = this.#encoded.get(suite) ?? { inputs: frames(suite.tests.map(this.builtin.inputOf)), accepted: [] };
    this.#encoded.set(suite, encoded);
    return encoded;
  }

  #statusOf({ status, payload }: Frame, testCase: Case, accepted: Encoded['accepted'], index: number): CaseStatus {
    if (status !== 'value')
      return status !== 'passed' && Object.hasOwn(CASE_STATUSES, status) ? (status as CaseStatus) : 'sandbox_error';
    if (accepted[index]?.equals(payload)) return 'passed';
    const judged = this.builtin.judge(payload, testCase);
    if (judged === 'passed') accepted[index] = Buffer.from(payload);
    return judged;
  }

  async #run(warm: Supervised | undefined, code: string, suite: Suite, options: GradeOptions): Promise<Verdict> {
    const { allCases = false } = options;
    // Not `AbortSignal.any`, which leaves a trace on the long-lived signal for every program.
    const signal = {
      throwIfAborted: () => [this.#closing.signal, options.signal].forEach((one) => one?.throwIfAborted()),
    };
    const { inputs, accepted } = this.#encode(suite);
    const verdict: Verdict = { statuses: [], numTests: suite.tests.length };
    let sandbox: Supervised | undefined;
    try {
      sandbox = warm?.alive ? warm : await this.#start(code, signal);
      sandbox.begin(suite.entrypoint, suite.tests.length, inputs, allCases);
      for (const [index, testCase] of suite.tests.entries()) {
        const frame = await sandbox.next(signal);
        const status = this.#statusOf(frame, testCase, accepted, index);
        verdict.statuses.push(status);
        if (status === 'passed') continue;
        verdict.detail ??= frame.payload.toString('utf8', 0, MAX_DETAIL_BYTES);
        if (!allCases) break;
      }
    } catch (error) {
      signal.throwIfAborted();
      verdict.statuses.push('sandbox_error');
      verdict.detail ??= messageOf(error);
    } finally {
      if (verdict.statuses.length < verdict.numTests) sandbox?.stop();
      // A staged sandbox is removed with the rest of its round, once that is scored.
      if (sandbox && sandbox !== warm) void this.#track(sandbox.remove());
    }
    return verdict;
  }
}
