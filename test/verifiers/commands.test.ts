import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import pLimit from 'p-limit';
import { packagePath } from '../../src/settings/paths.js';
import { assay } from '../support/cli.js';
import { describeWithOutsideData, outsideData, scratchDir } from '../support/parts.js';
import { checker, fixture, folderOf, MANIFEST, packageOf } from '../support/registry.js';
import { describeWithDocker, DOCKER } from '../support/sandbox.js';
import { recordHistory } from '../support/temporal.js';
import { newWorld, type World } from '../support/world.js';

const RUNTIME = ['--runtime', 'tfp-runtime/test:1'];

async function verifier(flags: string[], ...args: string[]) {
  const { code, stdout, stderr } = await assay(['verifier', ...args, '--json', ...flags], DOCKER);
  return { code, stderr, json: stdout && JSON.parse(stdout) };
}

describeWithDocker('with no validator running', () => {
  test('a checker is registered, verifies, is shown up by a diff and a new fixture, and gives way to the last good one', async () => {
    const flags = ['--data-dir', scratchDir()];
    const run = (...args: string[]) => verifier(flags, ...args);
    await run('runtime', 'add', 'tfp-runtime/test:1', DOCKER.DOCKER_IMAGE!);
    const good = (await run('register', packageOf(), ...RUNTIME)).json;
    const lax = (await run('register', packageOf({}, { 'check.py': checker('answer.startswith(key)') }), ...RUNTIME))
      .json;
    const misscoring = await run(
      'register',
      packageOf({}, { 'check.py': checker().replace('int(', '2 * int(') }),
      ...RUNTIME,
    );
    expect([good, lax].map(({ version_number, conformance }) => [version_number, conformance.status])).toEqual([
      [1, 'passed'],
      [2, 'passed'],
    ]);
    expect(misscoring).toMatchObject({
      code: 1,
      json: {
        conformance: {
          status: 'failed',
          fixtures_passed: 1,
          failures: [{ fixture_key: 'same', detail: 'the score was 2, not 1' }],
        },
      },
    });

    const dir = folderOf({
      yes: 'yes',
      yesterday: 'yesterday',
      'fixtures.json': [fixture('prefix', 'yesterday', 'refuted')],
    });
    const verify = () =>
      run(
        'run',
        MANIFEST.contract.id,
        '--artifact',
        `answer=${join(dir, 'yesterday')}`,
        '--reference',
        `key=${join(dir, 'yes')}`,
      );
    const flawed = (await verify()).json;
    expect(flawed).toMatchObject({ result: 'verified', score: 1, implementation_id: lax.id, backend: 'docker' });
    expect(await run('diff', good.id, lax.id)).toMatchObject({
      code: 1,
      json: {
        compared: 1,
        disagreements: [{ run_id: flawed.id, a: { result: 'refuted' }, b: { result: 'verified' } }],
      },
    });

    await run('fixtures', 'add', MANIFEST.contract.id, dir);
    expect(
      (await run('list')).json.map(({ conformance }: any) => [
        conformance.status,
        conformance.differential_against_implementation_id,
      ]),
    ).toEqual([
      ['passed', null],
      ['failed', good.id],
      ['failed', null],
    ]);
    expect((await verify()).json).toMatchObject({ result: 'refuted', implementation_id: good.id });
    await run('yank', good.id);
    expect(await verify()).toMatchObject({ code: 1, stderr: expect.stringContaining('no current implementation') });
  }, 300_000);
});

test('with no Docker a package stays pending, and the message says why', async () => {
  const { code, stdout, stderr } = await assay(
    ['verifier', 'register', packageOf(), '--json', '--data-dir', scratchDir()],
    { DOCKER_HOST: `unix://${scratchDir()}/absent.sock` },
  );
  expect([code, JSON.parse(stdout).conformance.status, stderr]).toEqual([
    1,
    'pending',
    expect.stringContaining('no Docker daemon answers'),
  ]);
});

describeWithDocker('the SAT example, beside a running validator', () => {
  let [world, record] = [] as unknown as [World, any];
  const sat = packagePath('examples', 'sat');
  const check = (formula: string, assignment: string) =>
    verifier(
      world.flags,
      'run',
      'vct_satassignment',
      '--artifact',
      `assignment=${assignment}`,
      '--reference',
      `formula=${formula}`,
    );
  beforeAll(async () => {
    world = await newWorld({ chain: { blockMs: 12_000 } });
    await verifier(world.flags, 'runtime', 'add', 'tfp-runtime/test:1', DOCKER.DOCKER_IMAGE!);
    record = (await verifier(world.flags, 'register', sat, ...RUNTIME)).json;
  });

  test('is served over HTTP with its program, runs and evidence, and nothing can be written there', async () => {
    const run = (await check(join(sat, 'fixtures', 'small.cnf'), join(sat, 'fixtures', 'last-clause-false.sol'))).json;
    const get = (path: string, init?: RequestInit) => fetch(`${world.validator.statusUrl}/api/${path}`, init);
    const own = `verifier-implementations/${record.id}`;
    expect(await (await get('verifier-implementations')).json()).toContainEqual(record);
    expect(await (await get(own)).json()).toEqual(record);
    expect(await (await get(`${own}/program`)).text()).toBe(readFileSync(join(sat, 'checker.py'), 'utf8'));
    expect(await (await get(`${own}/runs`)).json()).toEqual([run]);
    const evidence = await get(`verification-runs/${run.id}/evidence/why.txt`);
    expect([await evidence.text(), evidence.headers.get('content-disposition')]).toEqual([
      'clause 3 is false\n',
      'attachment',
    ]);
    const refused = [
      get(own, { method: 'DELETE' }),
      get('verifier-implementations', { method: 'POST' }),
      get('verifier-implementations/absent'),
      get(`verification-runs/${run.id}/evidence/constructor`),
    ];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([404, 404, 404, 404]);
    await recordHistory(
      'verification',
      world.validator.client.workflow.getHandle(world.validator.names.of(`verification-${run.id}`)),
    );
  });

  test('agrees with a second version of itself on given files', async () => {
    const next = (await verifier(world.flags, 'register', sat, ...RUNTIME)).json;
    const files = [
      '--artifact',
      `assignment=${join(sat, 'fixtures', 'satisfying.sol')}`,
      '--reference',
      `formula=${join(sat, 'fixtures', 'small.cnf')}`,
    ];
    expect(await verifier(world.flags, 'diff', record.id, next.id, ...files)).toMatchObject({
      code: 0,
      json: { compared: 1, disagreements: [] },
    });
    const { client } = world.validator;
    for await (const { workflowId } of client.workflow.list({ query: 'WorkflowType = "differential"' }))
      await recordHistory('differential', client.workflow.getHandle(workflowId));
  });

  describeWithOutsideData('on solver output', () => {
    test('gives every expected answer', async () => {
      const pairs: any[] = JSON.parse(readFileSync(outsideData('sat', 'expected.json'), 'utf8'));
      const turns = pLimit(2);
      const answers = await Promise.all(
        pairs.map(async ({ cnf, assignment }) => [
          assignment,
          (await turns(check, outsideData('sat', cnf), outsideData('sat', assignment))).json.result,
        ]),
      );
      expect(answers).toEqual(pairs.map(({ assignment, expected }) => [assignment, expected]));
      expect(answers).toHaveLength(43);
    }, 600_000);
  });
});
