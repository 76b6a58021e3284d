import { isUtf8 } from 'node:buffer';
import type { Case } from '../../protocol/cases.js';
import { type ExactValue, parseExact } from '../../protocol/exact-json.js';
import { supervisorSources } from '../../sandbox/supervised.js';
import { type Builtin, type Example, sourcesOf } from './builtin.js';
import { tokensEqual } from './tokens-equal.js';

const MAX_CASES = 100;
const MAX_STDIN_BYTES = 65_536;
const MAX_EXPECTED_BYTES = 32_768;

/** The body of `main`, and its cases as pairs of standard input and expected output. */
const example = (body: string, ...cases: [stdin: string, expected: string][]): Example => ({
  code: `fn main() { ${body} }\n`,
  suite: {
    entrypoint: 'main',
    tests: cases.map(([stdin, expected]) => ({
      args: JSON.stringify([stdin]),
      kwargs: '{}',
      expected: JSON.stringify(expected),
    })),
  },
});

const ECHO = 'std::io::copy(&mut std::io::stdin(), &mut std::io::stdout()).unwrap();';

const isText = (value: ExactValue | undefined, maxBytes: number): boolean =>
  typeof value === 'string' && Buffer.byteLength(value) <= maxBytes;

function flawOf(testCase: Case): string | undefined {
  const args = parseExact(testCase.args) as ExactValue[];
  if (args.length !== 1 || !isText(args[0], MAX_STDIN_BYTES))
    return `one string of up to ${MAX_STDIN_BYTES} bytes in args`;
  if ((parseExact(testCase.kwargs) as Map<string, ExactValue>).size > 0) return 'empty kwargs';
  return isText(parseExact(testCase.expected), MAX_EXPECTED_BYTES)
    ? undefined
    : `a string of up to ${MAX_EXPECTED_BYTES} bytes as expected`;
}

export const rust: Builtin = {
  language: 'rust',
  imageRef: 'tfp-builtin/rust-cases:1',
  contractId: 'vct_rusttokens',
  semantics:
    "The program is one Rust file that uses only the standard library. For each case it is run with the case's " +
    'string on standard input. It must exit with status 0, and its output must be UTF-8 with the same tokens as the ' +
    'expected text, split on ASCII white space. It is verified only if every case passes. The first failure ' +
    'decides otherwise: wrong output, a failed run or a compile error refutes it, and an exhausted limit is inconclusive.',
  fixtures: {
    any_white_space: { ...example(ECHO, ['1  2\r\n3\n', '1 2 3'], ['', ' ']), expected: 'verified' },
    leading_zeros: { ...example(ECHO, ['7', '7'], ['007', '7']), expected: 'refuted' },
    non_zero_exit: { ...example('println!("7"); std::process::exit(3);', ['', '7']), expected: 'refuted' },
    compile_error: { ...example('let x: u8 = "7";', ['', '7']), expected: 'refuted' },
    output_flood: { ...example('loop { print!("{:4096}", 7); }', ['', '7']), expected: 'inconclusive' },
  },
  probe: example('println!("7");', ['', '7']),

  runtime: (settings) =>
    settings.EXECUTOR === 'bubblewrap'
      ? undefined
      : {
          image: settings.RUST_DOCKER_IMAGE,
          sources: supervisorSources('rust'),
          limits: {
            memoryBytes: 2 * 2 ** 30,
            cpus: settings.DOCKER_CPUS,
            pids: settings.DOCKER_PIDS_LIMIT,
            scratchBytes: 256 * 2 ** 20,
          },
          deadlineS: settings.PER_TEST_TIMEOUT_S,
        },
  checkCases(entrypoint, cases) {
    if (entrypoint !== 'main') return 'the entrypoint of a Rust task must be main';
    if (cases.length > MAX_CASES) return `a Rust task has at most ${MAX_CASES} cases`;
    const flaws = cases.map(flawOf);
    const first = flaws.findIndex(Boolean);
    return first < 0 ? undefined : `Rust case ${first + 1} must have ${flaws[first]}`;
  },
  inputOf: ({ args }) => (parseExact(args) as [string])[0],
  judge(output, { expected }) {
    if (!isUtf8(output)) return 'unserializable';
    return tokensEqual(output, Buffer.from(parseExact(expected) as string)) ? 'passed' : 'wrong_answer';
  },
  judgeSources: sourcesOf('verifiers/builtin/rust.ts', 'verifiers/builtin/tokens-equal.ts'),
};
