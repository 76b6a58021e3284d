import { expect, test } from '@jest/globals';
import { readProblems } from '../../src/protocol/problems-file.js';
import { packagePath } from '../../src/settings/paths.js';
import { assay } from '../support/cli.js';
import { describeWithOutsideData, outsideData, testData } from '../support/parts.js';
import {
  BUBBLEWRAP,
  describeOnEachBackend,
  describeWithRust,
  DOCKER_WITH_RUST,
  type Values,
} from '../support/sandbox.js';

async function matchesItsLabels(file: string, values: Values) {
  // Every case that ends at all takes under half a second.
  const { code, stdout } = await assay(['grade', file, '--all-cases', '--json'], {
    ...values,
    PER_TEST_TIMEOUT_S: '2',
  });
  const graded = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const labels = (await readProblems(file)).flatMap(({ problem_id, tests, programs }) =>
    programs.map(({ name, passes, num_passed = expect.any(Number) }) => ({
      problem_id,
      name,
      passes,
      num_passed,
      num_run: tests.length,
      num_tests: tests.length,
    })),
  );
  expect(graded.map((line) => ({ ...line, passes: line.result === 'verified' }))).toMatchObject(labels);
  expect(code).toBe(0);
}

describeOnEachBackend('assay grade', (values) => {
  test('gives the label of each edge case', () => matchesItsLabels(testData('edge.jsonl'), values), 300_000);
  describeWithOutsideData('with public benchmarks', () => {
    test.each(['humaneval.jsonl', 'quixbugs.jsonl'])(
      'gives the label of each program in %s',
      (file) => matchesItsLabels(outsideData(file), values),
      600_000,
    );
  });
});

describeWithRust('assay grade', () => {
  test('gives the label of each Rust example', () =>
    matchesItsLabels(packagePath('examples', 'rust.jsonl'), DOCKER_WITH_RUST));
});

test('assay grade stops at the first failure, and shows it', async () => {
  const { stdout } = await assay(['grade', packagePath('examples', 'python.jsonl')], BUBBLEWRAP);
  expect(stdout).toMatch(/forgets-nesting\s+│ refuted\s+│ 3\/4\/5\s+│ case 4, wrong_answer: \[\[1,3\]\]/);
  expect(stdout).toContain('10 of 20 programs verified.');
});

test('Rust without Docker is refused, and nothing runs unsandboxed', async () => {
  expect(await assay(['grade', packagePath('examples', 'rust.jsonl')], BUBBLEWRAP)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs Docker'),
  });
  const nothing = { ...BUBBLEWRAP, PATH: '/nowhere', ASSAY_CACHE_DIR: '/nowhere' };
  expect(await assay(['grade', testData('edge.jsonl')], nothing)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('install bubblewrap'),
  });
});
