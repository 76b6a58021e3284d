// A grader that ships with Assay: all that differs between one language and another.
import { readFileSync } from 'node:fs';
import type { Case, Suite } from '../../protocol/cases.js';
import type { Language } from '../../protocol/messages.js';
import type { CaseStatus, Result } from '../../rules/verdict.js';
import type { Runtime } from '../../sandbox/supervised.js';
import { packagePath } from '../../settings/paths.js';
import type { Settings } from '../../settings/schema.js';

export interface Example {
  code: string;
  suite: Suite;
}

export interface Builtin {
  language: Language;
  /** Such as `tfp-builtin/python-cases:1`. */
  imageRef: string;
  contractId: string;
  /** The contract's acceptance semantics, in words. */
  semantics: string;
  fixtures: Record<string, Example & { expected: Exclude<Result, 'error'> }>;
  /** A program that must pass. */
  probe: Example;
  /** Undefined if these settings cannot run the language. */
  runtime(settings: Settings): Runtime | undefined;
  /** Why these cases break the language's rules, without quoting them; undefined if they are sound. */
  checkCases(entrypoint: string, cases: readonly Case[]): string | undefined;
  /** What the sandbox is given for a case. The expected value is no part of it. */
  inputOf(testCase: Case): string;
  judge(output: Buffer, testCase: Case): CaseStatus;
  /** The source of the comparison, by file name. It is part of what a registered version pins. */
  judgeSources: Record<string, string>;
}

export function sourcesOf(...paths: string[]): Record<string, string> {
  return Object.fromEntries(paths.map((path) => [path, readFileSync(packagePath('src', path), 'utf8')]));
}
