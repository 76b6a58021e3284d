// Each workload is one or more rounds. A round is a problem with one program for each miner.
import type { Case } from '../src/protocol/cases.js';
import { type Problem, readProblems } from '../src/protocol/problems-file.js';
import { packagePath } from '../src/settings/paths.js';

/** The targets were set on programs whose imports cost the reference about 4 ms in each case. These cost it 2.7 ms. */
const IMPORTS = [
  '',
  'import math, statistics',
  'import copy\nfrom collections import Counter, defaultdict',
  'import heapq, bisect',
  'import datetime, itertools, functools',
  'import re, string\nfrom typing import List',
  'from fractions import Fraction',
  'import dataclasses',
];

export const range = (length: number): number[] => Array.from({ length }, (_, n) => n);
const numbers = (length: number, seed: number): number[] =>
  range(length).map((n) => ((n + 1) * (7919 + 2 * seed) + seed) % 99_991);

/** The ten smallest distinct numbers, after a pass of arithmetic over all of them. */
const RIGHT = 'sorted({(x * x + 1) % 1009 for x in xs})[:10]';
const solved = (xs: number[]): number[] =>
  [...new Set(xs.map((x) => (x * x + 1) % 1009))].sort((a, b) => a - b).slice(0, 10);

function sorting(
  programs: number,
  cases: number,
  size: number,
  bodyOf: (n: number) => string = () => `return ${RIGHT}`,
): Problem {
  const tests = range(cases).map((n): Case => ({
    args: JSON.stringify([numbers(size, n)]),
    kwargs: '{}',
    expected: JSON.stringify(solved(numbers(size, n))),
  }));
  const codes = range(programs).map(
    (n) => `${IMPORTS[n % IMPORTS.length]}\n\n# Miner ${n}\ndef solve(xs):\n    ${bodyOf(n)}\n`,
  );
  return problemOf('python', 'solve', tests, codes);
}

function problemOf(language: Problem['language'], entrypoint: string, tests: Case[], codes: string[]): Problem {
  const programs = codes.map((code, n) => ({ name: String(n), code }));
  return { problem_id: 'bench', language, statement: 'A benchmark.', entrypoint, public_examples: [], tests, programs };
}

/** Of 32: two endless, one crashing, ten wrong from the first case, and nineteen right. */
const mixed = (n: number): string =>
  n % 16 === 5 ? 'while True: pass' : n === 6 ? 'return xs[len(xs)]' : n >= 22 ? 'return xs[:10]' : `return ${RIGHT}`;

/** Every other program is wrong. */
export const halfWrong = (programs: number): Problem =>
  sorting(programs, 30, 50, (n) => (n % 2 ? 'return xs[:10]' : `return ${RIGHT}`));

function summing(): Problem {
  const tests = range(100).map((n): Case => {
    const xs = numbers(20, n);
    return {
      args: JSON.stringify([xs.join(' ')]),
      kwargs: '{}',
      expected: JSON.stringify(`${xs.reduce((a, b) => a + b)}\n`),
    };
  });
  const code = (n: number): string => `// Miner ${n}
fn main() {
    let mut input = String::new();
    std::io::Read::read_to_string(&mut std::io::stdin(), &mut input).unwrap();
    println!("{}", input.split_whitespace().map(|word| word.parse::<i64>().unwrap()).sum::<i64>());
}`;
  return problemOf('rust', 'main', tests, range(32).map(code));
}

export const HUMANEVAL_FILE = `${process.env.ASSAY_TEST_DATA ?? packagePath('..', 'shared', 'data')}/humaneval.jsonl`;

/** Every 40th problem, with its own programs dealt out in turn to 128 miners. */
async function humaneval(): Promise<Problem[]> {
  const problems = (await readProblems(HUMANEVAL_FILE)).filter((_, n) => n % 40 === 20);
  return problems.map((problem) => ({
    ...problem,
    programs: range(128).flatMap((n) => problem.programs[n % problem.programs.length] ?? []),
  }));
}

export const WORKLOADS: Record<string, () => Problem[] | Promise<Problem[]>> = {
  w1: () => [sorting(128, 20, 20)],
  w2: () => [sorting(32, 200, 20)],
  w3: () => [sorting(32, 20, 20, mixed)],
  w4: () => [sorting(32, 20, 17_000)],
  humaneval,
  rust: () => [summing()],
};

/** Replies just under the 128,000-byte limit, padded with text that does not compress to nothing. */
function bulky(miners: number): Problem {
  const problem = sorting(miners, 20, 20);
  const padding = (seed: number): string => numbers(21_000, seed).join(',');
  return {
    ...problem,
    programs: problem.programs.map(({ name, code }, n) => ({ name, code: `${code}# ${padding(n)}\n` })),
  };
}

export const SCALES: Record<string, () => Problem> = {
  '128 miners, 128 KB replies': () => bulky(128),
  '1,024 miners, 128 KB replies': () => bulky(1024),
  '128 miners, 100 cases': () => sorting(128, 100, 20),
  '128 miners, 1,000 cases': () => sorting(128, 1000, 20),
};
