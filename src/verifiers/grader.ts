// What the validator needs from a built-in grader, whatever its language.
import type { Case, Suite } from '../protocol/cases.js';
import type { Language } from '../protocol/messages.js';
import type { Result, Verdict } from '../rules/verdict.js';
import type { Settings } from '../settings/schema.js';

export interface GradeOptions {
  /** Uses the sandbox staged under this key, if it is alive and holds this very code. */
  stagedAs?: string;
  /** Runs on after a failed case. */
  allCases?: boolean;
  signal?: AbortSignal;
}

/** One language's grader on one sandbox backend. It limits its own concurrency, so callers just ask. */
export interface Grader {
  readonly backend: 'docker' | 'bubblewrap';
  /** Starts a sandbox for the code in the background, if memory allows. Runs no candidate code, and never throws. */
  stage(key: string, code: string): void;
  /** Rejects only when aborted; a failure of the machinery is a `sandbox_error` verdict. Reuse one `suite` object. */
  grade(code: string, suite: Suite, options?: GradeOptions): Promise<Verdict>;
  /** Grades a known-good program in a new sandbox. Resolves to what went wrong, or undefined if it passed. */
  probe(signal?: AbortSignal): Promise<string | undefined>;
  /** Removes, in the background, the staged sandboxes whose keys start with `prefix`. */
  unstage(prefix: string): void;
  /** Removes every sandbox that this grader started. */
  close(): Promise<void>;
}

export interface BuiltinFixture {
  key: string;
  code: string;
  suite: Suite;
  expected: Exclude<Result, 'error'>;
}

/** The inputs that pin what a built-in does. Any change to them is a new implementation. */
export interface Pinned {
  entrypoint: string[];
  /** `timeout_seconds` is per case. */
  limits: { vcpu: number; memory_mb: number; disk_mb: number; timeout_seconds: number; network: 'none' };
  /** The snapshotted harness by file name: the supervisor, the comparison and the pinned runtime. */
  harness: Record<string, string>;
}

/** A grader that ships with Assay, and the contract that it implements. */
export interface Builtin {
  language: Language;
  /** Such as `tfp-builtin/python-cases:1`. */
  imageRef: string;
  contractId: string;
  /** The contract's acceptance semantics, in words. */
  semantics: string;
  fixtures: BuiltinFixture[];
  /** Needs no sandbox. Undefined when the settings name no runtime for this language. */
  pin(settings: Settings): Pinned | undefined;
  /** Why these cases break the language's rules, without quoting them; undefined if they are sound. */
  checkCases(entrypoint: string, cases: readonly Case[]): string | undefined;
}
