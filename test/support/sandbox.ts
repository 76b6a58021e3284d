import { afterAll, describe } from '@jest/globals';
import type { Suite } from '../../src/protocol/cases.js';
import type { Language } from '../../src/protocol/messages.js';
import { parseSettings } from '../../src/settings/load.js';
import { openGrader } from '../../src/verifiers/builtin/by-hand.js';
import type { Grader } from '../../src/verifiers/builtin/grader.js';
import { describeWith } from './parts.js';

const { DOCKER_HOST, ASSAY_TEST_IMAGE, ASSAY_TEST_RUST_IMAGE } = process.env;

export type Values = Record<string, string | undefined>;

export const BUBBLEWRAP: Values = { EXECUTOR: 'bubblewrap' };
export const DOCKER: Values = { EXECUTOR: 'docker', DOCKER_HOST, DOCKER_IMAGE: ASSAY_TEST_IMAGE };
export const DOCKER_WITH_RUST: Values = { ...DOCKER, RUST_DOCKER_IMAGE: ASSAY_TEST_RUST_IMAGE };

export const describeWithDocker = (name: string, suite: () => void) =>
  describeWith('Docker and a Python image (ASSAY_TEST_IMAGE)', ASSAY_TEST_IMAGE, name, suite);

export const describeWithRust = (name: string, suite: () => void) =>
  describeWith(
    'Docker and a Rust image (ASSAY_TEST_RUST_IMAGE)',
    ASSAY_TEST_IMAGE && ASSAY_TEST_RUST_IMAGE,
    name,
    suite,
  );

export function describeOnEachBackend(name: string, suite: (values: Values) => void) {
  describe(`${name} on bubblewrap`, () => suite(BUBBLEWRAP));
  describeWithDocker(`${name} on Docker`, () => suite(DOCKER));
}

const opened: Grader[] = [];
afterAll(() => Promise.all(opened.map((grader) => grader.close())));

export async function newGrader(values: Values, language: Language = 'python') {
  opened.push(await openGrader(language, parseSettings(values)));
  return opened.at(-1)!;
}

/** Calls `f(0)`, `f(1)` and so on, each expecting the JSON text that is given for it. */
export const expecting = (...expected: string[]): Suite => ({
  entrypoint: 'f',
  tests: expected.map((text, n) => ({ args: `[${n}]`, kwargs: '{}', expected: text })),
});
