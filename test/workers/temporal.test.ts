import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { parseSettings } from '../../src/settings/load.js';
import { readRunFile, tryLockDataDir, writeRunFile } from '../../src/workers/data-dir.js';
import { withTemporal } from '../../src/workers/temporal.js';
import { scratchDir } from '../support/parts.js';
import { startTemporal, testLog } from '../support/temporal.js';
import { until } from '../support/until.js';

const settings = parseSettings({ TEMPORAL_UI_PORT: '0' });

const serversIn = (dataDir: string) =>
  execFileSync('ps', ['-eww', '-o', 'pid=,comm=,args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(`${dataDir}/temporal.sqlite`) && /^\s*\d+ temporal/.test(line))
    .map((line) => parseInt(line));

test('the embedded server keeps 30 days, serves its UI on loopback, and comes back when it is killed', async () => {
  const dataDir = scratchDir();
  const { client, namespace, uiUrl } = await startTemporal(dataDir);
  const retention = async () =>
    Number(
      (await client.workflowService.describeNamespace({ namespace })).config!.workflowExecutionRetentionTtl!.seconds,
    );
  expect(await retention()).toBe(30 * 86_400);
  expect(uiUrl).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(await until('the UI', () => fetch(uiUrl!).catch(() => undefined))).toHaveProperty('status', 200);

  const [first] = serversIn(dataDir);
  process.kill(first!, 'SIGKILL');
  await until('a new server', () => serversIn(dataDir).some((pid) => pid !== first));
  expect(await until('an answer', () => retention().catch(() => 0))).toBe(30 * 86_400);
});

test('commands take turns with a server of their own, and leave none behind', async () => {
  const dataDir = scratchDir();
  const seen: number[] = [];
  const command = () =>
    withTemporal({ dataDir, settings, log: testLog }, async () => seen.push(serversIn(dataDir).length));
  await Promise.all([command(), command()]);
  expect(seen).toEqual([1, 1]);
  expect(serversIn(dataDir)).toEqual([]);
});

test("a command uses a running validator's server, and ignores a dead one's record", async () => {
  const dataDir = scratchDir();
  const { address } = await startTemporal();
  const unlock = tryLockDataDir(dataDir)!;
  await writeRunFile(dataDir, { pid: process.pid, address });
  expect(tryLockDataDir(dataDir)).toBeUndefined();
  expect(await withTemporal({ dataDir, settings }, async (temporal) => temporal.address)).toBe(address);
  unlock();
  expect(readRunFile(dataDir)).toBeUndefined();
});
