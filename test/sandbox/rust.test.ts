import { beforeAll, expect, test } from '@jest/globals';
import { summarise } from '../../src/rules/verdict.js';
import { Grader } from '../../src/verifiers/builtin/grader.js';
import { rust } from '../../src/verifiers/builtin/rust.js';
import { tokensEqual } from '../../src/verifiers/builtin/tokens-equal.js';
import { describeWithRust, DOCKER_WITH_RUST, newGrader } from '../support/sandbox.js';

const stdinCase = (expected = 'ok') => ({ args: '["ok"]', kwargs: '{}', expected: JSON.stringify(expected) });

test('tokens are split on ASCII white space alone, and compared exactly', () => {
  const pairs = [
    [' 1\t2\r\n\v\f3\n', '1 2 3'],
    ['', '\n'],
    ['007', '7'],
    ['1\u00a02', '1 2'],
    ['\ufeff1', '1'],
    ['à', 'à\u0085'],
    ['12', '1 2'],
  ];
  expect(pairs.map(([a, b]) => tokensEqual(Buffer.from(a!), Buffer.from(b!)))).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
    false,
  ]);
});

test('malformed cases are named, and not quoted', () => {
  const flaw = (change: object) => rust.checkCases('main', [stdinCase(), { ...stdinCase(), ...change }]);
  expect(flaw({})).toBeUndefined();
  for (const args of ['[]', '[1]', '["a","b"]', JSON.stringify(['é'.repeat(32_769)])])
    expect(flaw({ args })).toMatch(/^Rust case 2 must have one string/);
  expect(flaw({ kwargs: '{"a":1}' })).toContain('empty kwargs');
  expect(flaw({ expected: '7' })).toContain('as expected');
  expect(rust.checkCases('solve', [])).toContain('must be main');
  expect(rust.checkCases('main', Array(101).fill(stdinCase()))).toContain('at most 100');
});

describeWithRust('a Rust program', () => {
  let grader: Grader;
  beforeAll(async () => void (grader = await newGrader({ ...DOCKER_WITH_RUST, PER_TEST_TIMEOUT_S: '2' }, 'rust')));
  const suite = { entrypoint: 'main', tests: [stdinCase(), stdinCase()] };

  test.each([
    [
      'echoes its input',
      'std::io::copy(&mut std::io::stdin(), &mut std::io::stdout()).unwrap(); eprintln!("noise");',
      '..',
    ],
    [
      'closes stdout and works on',
      'use std::{io::Write, os::fd::FromRawFd}; unsafe { std::fs::File::from_raw_fd(1) }.write_all(b"ok").unwrap(); std::thread::sleep(std::time::Duration::from_millis(200));',
      '..',
    ],
    ['does not compile', 'let x: u8 = "";', 'CC'],
    ['exits with 1', 'print!("ok"); std::process::exit(1);', 'RR'],
    ['floods its output', 'loop { print!("{:4096}", 1); }', 'OO'],
    ['writes invalid UTF-8', 'std::io::Write::write_all(&mut std::io::stdout(), &[255]).unwrap();', 'UU'],
    ['never ends', 'loop {}', 'TT'],
    [
      'makes a binary over 10 MB',
      'static BIG: [u8; 11_000_000] = [1; 11_000_000]; print!("{}", std::hint::black_box(&BIG)[0]);',
      'OO',
    ],
    ['includes a file beside its source', 'print!("{}", include_str!("/tmp/cases.json"));', 'CC'],
    ["includes the supervisor's input", 'print!("{}", include_str!("/proc/1/fd/3"));', 'CC'],
    [
      'tries to alter itself for the next case',
      'let clean = std::fs::read_dir("/tmp").unwrap().count() == 0; let altered = std::fs::write("/proc/self/exe", "x").is_ok(); std::fs::write("/tmp/submission", "x").unwrap(); std::fs::set_permissions("/proc/self/exe", std::os::unix::fs::PermissionsExt::from_mode(0)).unwrap(); if clean && !altered { print!("ok"); }',
      '..',
    ],
  ])('that %s', async (_, body, marks) => {
    expect(summarise(await grader.grade(`fn main() { ${body} }`, suite, { allCases: true })).marks).toBe(marks);
  });

  test('that never finishes compiling times out', async () => {
    const { builtin, runtime, backend } = grader;
    const hasty = runtime.sources.rust!.replace('COMPILE_DEADLINE_S = 60', 'COMPILE_DEADLINE_S = 2');
    const impatient = new Grader(builtin, { ...runtime, sources: { ...runtime.sources, rust: hasty } }, backend, {
      inFlight: 1,
      staged: 0,
    });
    const endless = '#![allow(long_running_const_eval)] const N: u8 = loop {}; fn main() { print!("{N}"); }';
    expect(await impatient.grade(endless, suite)).toMatchObject({ statuses: ['timeout'], detail: 'while compiling' });
    await impatient.close();
  });
});
