import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { getContract } from '../../src/ledger/contracts.js';
import { listImplementations } from '../../src/ledger/implementations.js';
import { readPacing } from '../../src/ledger/pacing.js';
import { latestRounds } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import { latestSubmissions } from '../../src/ledger/submissions.js';
import { writeSuite } from '../../src/protocol/cases.js';
import { BUILTINS } from '../../src/verifiers/builtin/index.js';
import { loadFixtures } from '../../src/verifiers/package.js';
import { assay, assayJson } from '../support/cli.js';
import { scratchDir } from '../support/parts.js';
import { folderOf } from '../support/registry.js';
import { expecting } from '../support/sandbox.js';
import { recordHistory } from '../support/temporal.js';
import { until } from '../support/until.js';
import { answering, DOUBLING, newWorld, type World } from '../support/world.js';

const { python } = BUILTINS;
/** It overlooks the case of letters, which no fixture that ships has to do with. */
const flawed = {
  ...python,
  judge: (output: Buffer, one: any) => python.judge(Buffer.from(output.toString().toLowerCase()), one),
  judgeSources: { 'flawed.ts': 'lower-cases the output' },
};

const returning = (text: string) => `def f(n):\n    return "${text}"\n`;
const options = {
  miners: ['yes', 'YES', 'no'].map((text) => answering(returning(text))),
  problems: [{ ...DOUBLING, ...expecting('"yes"') }],
  chain: { blockMs: 20, commitReveal: false },
};
const scores = async ({ db }: World) =>
  (await readStandings(db)).map(({ score, window }) => [score, window.map(({ round_id }) => round_id)]);

test('a flaw that the fixtures miss is found, yanked and revoked, and the scores become those of a validator that never had it', async () => {
  const [world, sound] = [
    await newWorld({ ...options, validator: { builtins: { python: flawed } } }),
    await newWorld(options),
  ];
  for (let round = 0; round < 4; round++) await Promise.all([world.play(), sound.play()]);
  const expected = await scores(sound);
  await sound.close();
  expect((await scores(world))[1]![0]).toBeGreaterThan(0.95);
  const verifier = (...args: string[]) => assayJson(['verifier', ...args, ...world.flags], world.values);
  const [{ id: bad }] = await verifier('list');

  // A new fixture fails it, and leasing stops.
  const fixtures = [
    {
      key: 'letter_case',
      artifacts: { program: 'shout.py' },
      reference: { cases: 'cases.json' },
      expected_result: 'refuted',
    },
  ];
  const added = await verifier(
    'fixtures',
    'add',
    python.contractId,
    folderOf({ 'fixtures.json': fixtures, 'shout.py': returning('A'), 'cases.json': writeSuite(expecting('"a"')) }),
  );
  expect(added.implementations[0].conformance).toMatchObject({
    status: 'failed',
    failures: [{ fixture_key: 'letter_case', actual_result: 'verified' }],
  });
  await world.allow();
  await until('leasing to stop', async () => (await readPacing(world.db))?.why.includes('failed its conformance'));
  expect(world.service.challenges.stats.leased).toBe(4);

  // Its results stand when it is yanked, and count for no one once revoked, until there is a grader to regrade them.
  const before = await scores(world);
  await verifier('yank', bad);
  expect(await scores(world)).toEqual(before);
  expect(await verifier('revoke', bad, '--reason', 'ignores letter case')).toEqual({
    revoked_runs: 12,
    regraded_rounds: 0,
    waiting_rounds: 4,
  });
  expect(await scores(world)).toEqual(Array(4).fill([0, []]));
  const bundle = join(scratchDir(), 'round.json');
  await assayJson(['rounds', 'export', '1', bundle, ...world.flags], world.values);
  expect((await assay(['rounds', 'replay', bundle], world.values)).stdout).toContain('ignores letter case');

  await world.restart({ builtins: BUILTINS, hold: async () => 'no more rounds' });
  await until('the regrades', async () => (await readStandings(world.db))[0]!.window.length === 4);
  expect(await scores(world)).toEqual(expected);
  expect(await world.db.selectFrom('observations').selectAll().execute()).toHaveLength(24);
  await until(
    'the new weights',
    async () => (await latestSubmissions(world.db, 1, 'applied'))[0]?.vector === '[[0,65535]]',
  );

  const good = (await listImplementations(world.db)).at(-1)!.id;
  expect((await assayJson(['rounds', 'show', '1', ...world.flags])).implementation_id).toBe(good);
  const diff = await assay(['verifier', 'diff', bad, good, '--json', ...world.flags], world.values);
  expect(JSON.parse(diff.stdout)).toMatchObject({
    compared: 3,
    disagreements: [{ uid: 1, a: { result: 'verified' }, b: { result: 'refuted' } }],
  });
  expect((await verifier('show', good)).conformance.differential_against_implementation_id).toBe(bad);

  const { client } = world.validator;
  for await (const { type, workflowId } of client.workflow.list({
    query: 'ExecutionStatus = "Completed" and WorkflowType in ("regrade", "conformance")',
  })) {
    await recordHistory(type, client.workflow.getHandle(workflowId));
  }
}, 300_000);

test('a mistaken fixture unseats the grader in mid-round; once it is retracted, the round is scored', async () => {
  const slow = answering('import time\ndef f(n):\n    time.sleep(1)\n    return 2 * n\n');
  const world = await newWorld({ miners: [slow] });
  const fixtures = (...args: string[]) => assay(['verifier', 'fixtures', ...args, ...world.flags], world.values);
  const mistaken = folderOf({
    'fixtures.json': [
      {
        key: 'mistaken',
        artifacts: { program: 'a.py' },
        reference: { cases: 'cases.json' },
        expected_result: 'refuted',
      },
    ],
    'a.py': returning('a'),
    'cases.json': writeSuite(expecting('"a"')),
  });
  const id = await world.allow();
  await until('grading', async () => (await latestRounds(world.db, 1))[0]?.phase === 'grading');
  await loadFixtures(world.db, await getContract(world.db, python.contractId), mistaken);
  await until('its failure', async () => (await listImplementations(world.db))[0]!.conformance === 'failed');
  await until(
    'the wait for a grader',
    async () => (await world.handleOf(id).describe()).raw.pendingActivities?.[0]?.activityType?.name === 'awaitGrader',
  );
  expect(await world.db.selectFrom('runs').selectAll().execute()).toEqual([]);

  expect(await fixtures('retract', python.contractId, 'raises', '--reason', 'x')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('ships with Assay'),
  });
  expect((await fixtures('retract', python.contractId, 'mistaken', '--reason', 'it passes')).stdout).toContain(
    'passed',
  );
  expect(await world.ended(id, 'challenge-grader-unseated')).toMatchObject({ outcome: 'scored', num_passed: 1 });
  await world.close();
});
