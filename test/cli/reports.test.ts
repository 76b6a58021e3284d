import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { bundleOf } from '../../src/reports/bundle/export.js';
import { parseSettings } from '../../src/settings/load.js';
import { python } from '../../src/verifiers/builtin/python.js';
import { registerBuiltin } from '../../src/verifiers/builtin/registration.js';
import { assay, assayJson } from '../support/cli.js';
import { newLedger } from '../support/ledger.js';
import { scratchDir, testData } from '../support/parts.js';
import { playRound, register } from '../support/rounds.js';

describe('on a ledger with hostile text in it', () => {
  const hostile = '\u001b[2Jcleared\nforged line';
  const dataDir = scratchDir();
  const printed = async (...args: string[]) => {
    const { code, stdout } = await assay([...args, '--data-dir', dataDir]);
    expect(code).toBe(0);
    expect(stdout).not.toContain('\u001b');
    expect(stdout).not.toMatch(/^forged/m);
    return stdout;
  };

  beforeAll(async () => {
    const db = await newLedger(undefined, dataDir);
    await register(db, ['A', 'B', 'C']);
    const wrong = { uid: 1, statuses: ['passed' as const, 'wrong_answer' as const], detail: hostile };
    await playRound(db, [{ uid: 2, fault: 'deadline' }, wrong, { uid: 0 }], { lease: { problem_id: hostile } });
    await playRound(db, [{ uid: 1, fault: 'http_status', error: hostile }]);
  });

  test('rounds list gives the newest first', async () => {
    expect(await printed('rounds', 'list')).toMatch(/0 of 1 passed[^]*1 of 3 passed/);
    const limited = await assayJson(['rounds', 'list', '--limit', '1', '--data-dir', dataDir]);
    expect(limited).toMatchObject([{ id: 2, outcome: 'scored' }]);
  });

  test('rounds show draws the grid, and finds a round by its challenge id', async () => {
    const shown = await printed('rounds', 'show', 'c1');
    expect(shown).toMatch(/passed +│ 3\/3 +│ 1.0000 +│ \.\.\. [^]*wrong_answer │ 1\/2 +│ 0.0000 +│ \.W- [^]*│ --- /);
    expect(shown).toMatch(/Timings +lease .*, ask .*, commit .*, reveal .*, grade .*, total /);
  });

  test('explain shows the sum and what was expected and returned', async () => {
    const explained = await printed('explain', '1');
    expect(explained).toContain('0.0000 paid / 4, the least divisor');
    expect(explained).toMatch(/case +2 of 3, f\n +args +\[2]\n +expected +4\n +returned +\\u{1b}\[2Jcleared/);
  });

  test('a round that does not exist is a failure, with nothing on stdout', async () => {
    const missing = await assay(['rounds', 'show', '9', '--json', '--data-dir', dataDir]);
    expect(missing).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('no round 9') });
  });
});

test('a score file that lacks its last byte is refused by name; a whole one goes in and comes out', async () => {
  const dir = scratchDir();
  const [file, dataDir] = [join(dir, 'validator_scores.json'), join(dir, 'data')];
  const scores = (...args: string[]) => assay(['scores', ...args, '--data-dir', dataDir]);
  const whole = readFileSync(testData('validator_scores.json'));
  writeFileSync(file, whole.subarray(0, -1));
  expect(await scores('import', file)).toMatchObject({ code: 2, stderr: expect.stringContaining(file) });
  expect(existsSync(dataDir)).toBe(false);
  expect(await scores('export', file)).toMatchObject({ code: 2, stderr: expect.stringContaining('no score history') });
  expect(readFileSync(file)).toHaveLength(whole.length - 1);

  expect((await scores('import', testData('validator_scores.json'))).stdout).toContain('Imported 1605 observations');
  expect(statSync(join(dataDir, 'ledger.sqlite')).mode & 0o777).toBe(0o600);
  expect((await scores('export', file)).code).toBe(0);
  expect(JSON.parse(readFileSync(file, 'utf8')).histories).toEqual(JSON.parse(whole.toString()).histories);
  expect(Object.keys(JSON.parse((await scores('--json')).stdout)[1])).toEqual([
    'uid',
    'hotkey',
    'score',
    'weight',
    'observations',
  ]);
});

test('a round whose grader was replaced in mid-round names both graders, and so does its bundle', async () => {
  const dataDir = scratchDir();
  const db = await newLedger(undefined, dataDir);
  const version = async (deadline: string) =>
    (await registerBuiltin(db, python, python.runtime(parseSettings({ PER_TEST_TIMEOUT_S: deadline }))!)).id;
  const [first, second] = [await version('5'), await version('6')];
  await register(db, ['A', 'B', 'C']);
  const round = await playRound(db, [{ uid: 2 }, { uid: 0 }, { uid: 1, gradedBy: second }], {
    implementationId: first,
  });

  const { stdout } = await assay(['rounds', 'show', '1', '--data-dir', dataDir]);
  expect(stdout).toContain(`${second}, and ${first} for uid 0, 2\n`);
  const bundle = await bundleOf(db, { ...round, receipt_hash: round.lease_hash }, '{"events":[]}');
  expect(bundle.implementation.id).toBe(second);
  expect(bundle.verdicts.map(({ graded_by }) => graded_by)).toEqual([first, first, undefined]);
});

test.each(['revoke vfi_0', 'fixtures retract vct_0 key'])('verifier %s needs a reason', async (usage) => {
  const refused = await assay(['verifier', ...usage.split(' '), '--reason', ' ', '--data-dir', scratchDir()]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('must say why') });
});
