import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { MAINNET_GENESIS } from '../../src/chain/networks.js';
import { readValues } from '../../src/settings/load.js';
import { assay, assayJson, startAssay } from '../support/cli.js';
import { serve } from '../support/http.js';
import { scratchDir, testData } from '../support/parts.js';
import { describeWithDocker, DOCKER, type Values } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { newSubnet } from '../support/world.js';

test('bad settings exit with 2, name their key, and spend no lease', async () => {
  const { values, dataDir, service } = await newSubnet();
  const faults: Values[] = [
    { PROBLEM_SERVER_URL: '' },
    { PROBLEM_SERVER_ALLOW_INSECURE_HTTP: 'false', PROBLEM_SERVER_URL: values.PROBLEM_SERVER_URL },
    { SUBTENSOR_CHAIN_ENDPOINT: '', SUBTENSOR_NETWORK: '' },
    { WALLET_HOTKEY: 'absent' },
    { NETUID: '6' },
    { VALIDATOR_SCORE_STATE_FILE: testData('validator_scores.json') },
  ];
  for (const fault of faults) {
    const key = Object.keys(fault).at(-1)!;
    expect(await assay(['run', '--data-dir', dataDir], { ...values, ...fault })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`assay: ${key}: `),
    });
  }
  expect(service.challenges.stats.leased).toBe(0);
});

test('mainnet is known by its genesis hash, and refuses the local-test switches', async () => {
  const { values, dataDir } = await newSubnet({ chain: { genesisHash: MAINNET_GENESIS } });
  const { code, stderr } = await assay(['run', '--data-dir', dataDir], { ...values, DRAND_PUBLIC_KEY: '' });
  expect([code, stderr.match(/\w+(?=: must be)/g)]).toEqual([
    2,
    ['EXECUTOR', 'PROBLEM_SERVER_URL', 'ALLOW_PRIVATE_AXONS'],
  ]);
});

test('a validator joins `assay devnet` from its file, keeps a second one out, and stops cleanly', async () => {
  const [config, dataDir] = [join(scratchDir(), 'devnet.env'), scratchDir()];
  startAssay(['devnet', '--write-config', config]);
  await until('the settings', () => existsSync(config));
  const flags = ['--config', config, '--data-dir', dataDir];
  const old = {
    ROUND_INTERVAL_BLOCKS: '75',
    DETERMINISM_RUNS: '2',
    STATUS_PORT: '0',
    TEMPORAL_UI_PORT: '0',
    MIN_FREE_DISK_GIB: '0',
  };
  const validator = startAssay(['run', ...flags], old);
  await until('a scored round', () => validator.output.stderr.includes('"outcome":"scored"'));
  expect(await assay(['run', ...flags], old)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another Assay process'),
  });
  expect(await assayJson(['status', ...flags], old)).toMatchObject({
    healthy: true,
    last_scored: { outcome: 'scored' },
  });

  const { code, stdout, stderr } = await validator.stop();
  const lines = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect([code, stdout]).toEqual([0, '']);
  expect(lines.filter(({ msg }) => msg.includes('ignored'))).toMatchObject([
    { msg: expect.stringMatching(/DETERMINISM_RUNS, ROUND_INTERVAL_BLOCKS$/) },
  ]);
  expect(lines).toContainEqual(expect.objectContaining({ round: 1, outcome: 'scored' }));
  expect(await assay(['status', ...flags])).toMatchObject({ code: 1, stdout: expect.stringContaining('not running') });
  const stats = await (await fetch(`${readValues(config).PROBLEM_SERVER_URL}/stats`)).json();
  expect(stats).toMatchObject({ conflicting_commits: 0, revealed: expect.any(Number) });
});

test('devnet does not write over other settings', async () => {
  const file = join(scratchDir(), '.env');
  writeFileSync(file, 'NETUID=5\n');
  expect([(await assay(['devnet', '--write-config', file])).code, readFileSync(file, 'utf8')]).toEqual([
    2,
    'NETUID=5\n',
  ]);
});

test('SIGTERM ends a validator whose chain is mute', async () => {
  const { values, dataDir, node } = await newSubnet({ problems: [] });
  const validator = startAssay(['run', '--data-dir', dataDir], values);
  await until('the start', () => validator.output.stderr.includes('Validating as'));
  await new Promise((resolve) => (node.intercept = () => (resolve(0), 'ignore')));
  expect((await validator.stop()).code).toBe(0);
});

async function doctor(dataDir: string, values: Values) {
  const { code, stdout } = await assay(['doctor', '--json', '--data-dir', dataDir], values);
  const { checks } = JSON.parse(stdout);
  return {
    code,
    names: checks.map(({ name }: any) => name),
    failed: Object.fromEntries(
      checks.filter(({ state }: any) => state === 'fail').map((check: any) => [check.name, check.advice]),
    ),
  };
}

test('doctor passes a sound set-up, says what to do about each fault, and spends no lease', async () => {
  const { values, dataDir, node, service, validatorUid } = await newSubnet();
  expect(await doctor(dataDir, values)).toEqual({
    code: 0,
    failed: {},
    names: [
      'settings',
      'wallet',
      'service',
      'clock',
      'chain',
      'registration',
      'temporal',
      'ledger',
      'disk',
      'probe',
      'rust',
    ],
  });

  await node.chain.update(validatorUid, { validatorPermit: false });
  const { url } = await serve((response) =>
    response.writeHead(200, { date: new Date(Date.now() + 60_000).toUTCString() }).end(),
  );
  const faults = {
    PROBLEM_SERVER_URL: url,
    MIN_FREE_DISK_GIB: '1e9',
    EXECUTOR: 'docker',
    DOCKER_HOST: `unix://${dataDir}/absent.sock`,
    VALIDATOR_SCORE_STATE_FILE: testData('validator_scores.json'),
  };
  const { code, failed } = await doctor(dataDir, { ...values, ...faults });
  expect([code, Object.keys(failed)]).toEqual([1, ['service', 'clock', 'registration', 'ledger', 'disk', 'image']]);
  expect(Object.values(failed)).not.toContain('');
  expect([service.challenges.stats.leased, node.chain.history]).toEqual([0, []]);
});

describeWithDocker('doctor', () => {
  test('checks a grader host, which has no wallet', async () => {
    const { checks } = await assayJson(['doctor', '--role', 'grader', '--data-dir', scratchDir()], {
      ...DOCKER,
      MIN_FREE_DISK_GIB: '0',
      TEMPORAL_UI_PORT: '0',
    });
    expect(checks.map(({ name, state }: any) => `${name} ${state}`)).toEqual([
      'temporal ok',
      'ledger ok',
      'disk ok',
      'image ok',
      'probe ok',
      'rust warn',
    ]);
  });
});
