import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { type Browser, chromium } from 'playwright-core';
import { request } from 'undici';
import which from 'which';
import { parse } from 'yaml';
import { serversUnder } from '../../drill/audit.js';
import { endRound, openRound } from '../../src/ledger/rounds.js';
import { readStatus } from '../../src/reports/status.js';
import { packagePath } from '../../src/settings/paths.js';
import { describeWith } from '../support/parts.js';
import { until } from '../support/until.js';
import { answering, DOUBLING, newWorld, type World } from '../support/world.js';

const HOSTILE = `"'><img src=x onerror="window.pwned=1"><script>window.pwned=1</script>[x](javascript:1)`;

let world: World;
const get = (path: string) => fetch(world.validator.statusUrl + path);
const failing = async () =>
  ((await (await get('/healthz')).json()) as any).checks
    .filter(({ state }: any) => state === 'fail')
    .map(({ name }: any) => name);

beforeAll(async () => {
  const miners = [
    'right',
    'wrong',
    'crashing',
    answering(`def f(n): raise ValueError(${JSON.stringify(HOSTILE)})`),
  ] as const;
  world = await newWorld({ miners: [...miners], problems: [{ ...DOUBLING, problem_id: HOSTILE }] });
  await world.play();
  await world.play(() => new Response(HOSTILE, { status: 418 }));
});

test('it listens on loopback, is healthy, and refuses a rebound name or another site', async () => {
  expect(world.validator.statusUrl).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const statusWith = async (headers: Record<string, string>) =>
    (await request(`${world.validator.statusUrl}/healthz`, { headers })).statusCode;
  expect([
    await statusWith({}),
    await statusWith({ host: 'rebound.example' }),
    await statusWith({ 'sec-fetch-site': 'cross-site' }),
  ]).toEqual([200, 403, 403]);
});

test('every metric that an alert or the dashboard names exists, and no label is a miner or a round', async () => {
  const metrics = await (await get('/metrics')).text();
  const read = (name: string) => readFileSync(packagePath('deploy', name), 'utf8');
  const queries = [
    ...parse(read('alerts.yml')).groups[0].rules,
    ...JSON.parse(read('grafana.json')).panels.flatMap(({ targets }: any) => targets),
  ];
  const named = queries.flatMap(({ expr }) => expr.match(/\b(assay|process)_\w+/g));
  expect(named.length).toBeGreaterThan(15);
  expect(named.filter((name) => !new RegExp(`^${name}[ {]`, 'm').test(metrics))).toEqual([]);
  expect(metrics).toContain('assay_rounds_total{outcome="scored"} 1\n');
  expect(new Set(metrics.match(/(?<=^assay_\w+\{)\w+/gm))).toEqual(new Set(['check', 'outcome', 'step', 'status']));
});

const executablePath = which.sync('chromium', { nothrow: true });

describeWith('Chromium', executablePath, 'in a browser', () => {
  let browser: Browser;
  beforeAll(async () => {
    const args = [
      '--disable-background-networking',
      '--disable-component-update',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ];
    browser = await chromium.launch({ executablePath: executablePath!, args });
  });
  afterAll(() => browser.close());

  test('hostile text stays text, nothing outside is loaded, and a round links to its verdicts in Temporal', async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    const origins = new Set<string>();
    page.on('request', (made) => origins.add(new URL(made.url()).origin));
    const look = async (name: string) => {
      if (process.env.ASSAY_TEST_SCREENSHOTS)
        await page.screenshot({ path: join(process.env.ASSAY_TEST_SCREENSHOTS, `${name}.png`), fullPage: true });
      expect(await page.locator('main').innerText()).toContain(HOSTILE.slice(0, 30));
      expect([await page.evaluate('window.pwned'), await page.locator('img, script').count()]).toEqual([undefined, 0]);
    };
    await page.goto(world.validator.statusUrl);
    await look('overview');
    await page.getByRole('link', { name: '#1' }).first().click();
    await look('round');
    expect(await page.locator('tbody tr').allInnerTexts()).toEqual(
      [/passed/, /wrong answer/, /http status/, /runtime error/].map((verdict) => expect.stringMatching(verdict)),
    );
    expect([...origins]).toEqual([world.validator.statusUrl]);

    await page.getByRole('link', { name: 'Open in Temporal' }).click();
    await page.getByText('1 of 4 passed').first().waitFor({ timeout: 60_000 });
    expect(await page.evaluate('window.pwned')).toBeUndefined();
  });
});

test('a round is found in Temporal by its challenge, outcome or miner, and every step has a summary', async () => {
  const { client } = world.validator;
  const { challenge_id } = await world.ended(1);
  for (const query of [
    `AssayChallenge = "${challenge_id}"`,
    'AssayOutcome = "scored"',
    `AssayMiners = "${world.miners[1]!.hotkey.address}"`,
  ]) {
    expect(await until(query, async () => (await client.workflow.count(query)).count)).toBe(1);
  }
  const steps = (await world.handleOf(1).fetchHistory()).events!.filter(
    (event) => event.activityTaskScheduledEventAttributes,
  );
  expect(steps.map(({ userMetadata }) => Boolean(userMetadata?.summary))).toEqual(Array(10).fill(true));
});

test('health fails while Temporal is stopped, and recovers unaided', async () => {
  const [pid] = await serversUnder(world.dataDir);
  process.kill(pid!, 'SIGSTOP');
  await until('red', async () => (await failing()).includes('workers')).finally(() => process.kill(pid!, 'SIGKILL'));
  await until('green', async () => (await get('/healthz')).ok);
  expect((await world.play()).outcome).toBe('scored');
});

test('low disk space and a run of failed leases turn health red', async () => {
  const { checks } = await readStatus(world.db, { ...world.validator.settings, MIN_FREE_DISK_GIB: 1e9 });
  expect(checks.find(({ name }) => name === 'disk')!.state).toBe('fail');
  for (let id = 100; id < 105; id++)
    await openRound(world.db, id).then(() => endRound(world.db, id, 'unauthorised', 'HTTP 401'));
  expect([await failing(), (await get('/healthz')).status]).toEqual([['rounds'], 503]);
});
