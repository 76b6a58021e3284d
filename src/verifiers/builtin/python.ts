import { JsonError, parseExact } from '../../protocol/exact-json.js';
import { supervisorSources } from '../../sandbox/supervised.js';
import { type Builtin, type Example, sourcesOf } from './builtin.js';
import { valuesEqual } from './values-equal.js';

/** A function `f`, and its cases as pairs of arguments and expected value. */
const example = (code: string, ...cases: [args: string, expected: string][]): Example => ({
  code,
  suite: { entrypoint: 'f', tests: cases.map(([args, expected]) => ({ args, kwargs: '{}', expected })) },
});

const IDENTITY = 'def f(x):\n    return x\n';
const COUNTER = 'calls = []\ndef f():\n    calls.append(1)\n    return len(calls)\n';
const DATACLASS = 'from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\ndef f(x):\n    return P(x).x\n';

export const python: Builtin = {
  language: 'python',
  imageRef: 'tfp-builtin/python-cases:1',
  contractId: 'vct_pythoncases',
  semantics:
    'The program is a Python module. For each case it is run afresh, and its entrypoint is called with the ' +
    "case's arguments. The result, as JSON, must equal the expected value: booleans only booleans, integers " +
    'exactly, other numbers within 1e-6 (relative or absolute), lists by position and objects by key. ' +
    'It is verified only if every case passes. The first failure decides otherwise: a wrong value, an exception ' +
    'or a compile error refutes it, and an exhausted limit is inconclusive.',
  fixtures: {
    exact_values: {
      ...example(
        IDENTITY,
        ['[9007199254740993]', '9007199254740993'],
        ['[1.0]', '1'],
        ['[{"a":1,"b":[null]}]', '{"b":[null],"a":1}'],
      ),
      expected: 'verified',
    },
    fresh_state: { ...example(COUNTER, ['[]', '1'], ['[]', '1']), expected: 'verified' },
    dataclass: { ...example(DATACLASS, ['[3]', '3']), expected: 'verified' },
    last_case_wrong: { ...example(IDENTITY, ['[1]', '1'], ['[2]', '3']), expected: 'refuted' },
    big_integer_off_by_one: { ...example(IDENTITY, ['[9007199254740993]', '9007199254740992']), expected: 'refuted' },
    true_is_not_one: { ...example(IDENTITY, ['[true]', '1']), expected: 'refuted' },
    raises: { ...example('def f():\n    raise ValueError\n', ['[]', 'null']), expected: 'refuted' },
    syntax_error: { ...example('def f(:\n', ['[]', 'null']), expected: 'refuted' },
    result_too_large: { ...example('def f():\n    return "x" * 300_000\n', ['[]', '""']), expected: 'inconclusive' },
  },
  probe: example(IDENTITY, ['[7]', '7']),

  runtime: (settings) => ({
    image: settings.EXECUTOR === 'bubblewrap' ? "the host's Python, under bubblewrap" : settings.DOCKER_IMAGE,
    sources: supervisorSources('python'),
    limits: {
      memoryBytes: settings.DOCKER_MEMORY,
      cpus: settings.DOCKER_CPUS,
      pids: settings.DOCKER_PIDS_LIMIT,
      scratchBytes: 64 * 2 ** 20,
    },
    deadlineS: settings.PER_TEST_TIMEOUT_S,
  }),
  checkCases: () => undefined,
  inputOf: ({ args, kwargs }) => `[${args},${kwargs}]`,
  judge(output, { expected }) {
    try {
      return valuesEqual(parseExact(output.toString()), parseExact(expected)) ? 'passed' : 'wrong_answer';
    } catch (error) {
      // The program exited by itself, or wrote to its result pipe.
      if (error instanceof JsonError) return 'runtime_error';
      throw error;
    }
  },
  judgeSources: sourcesOf('verifiers/builtin/python.ts', 'verifiers/builtin/values-equal.ts', 'protocol/exact-json.ts'),
};
