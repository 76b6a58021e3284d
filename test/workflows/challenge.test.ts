import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { historyOf } from '../../src/activities/archive.js';
import { hotkeyFile } from '../../src/chain/wallet.js';
import { TERMS } from '../../src/devnet/challenges.js';
import { readPacing } from '../../src/ledger/pacing.js';
import { getRound, latestRounds } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import type { Solver } from '../../src/miner/server.js';
import { PAUSED } from '../../src/rules/pacing.js';
import { assay } from '../support/cli.js';
import { hotkeyNamed } from '../support/rounds.js';
import { expecting } from '../support/sandbox.js';
import { recordHistory } from '../support/temporal.js';
import { until } from '../support/until.js';
import { answering, DOUBLING, newWorld, RIGHT, type World } from '../support/world.js';

const json = (status: number, body: unknown, headers = {}) => new Response(JSON.stringify(body), { status, headers });
const windows = async (world: World) =>
  (await readStandings(world.db)).map(({ window }) => window.map(({ reason }) => reason));

/** Replaces one step's answer. `answer` gets what the service would have said. */
const at =
  (wanted: string, answer: (said: () => Promise<any>) => Response | Promise<Response>) =>
  (step: string, act: () => Response) => (step === wanted ? answer(() => act().json()) : act());

describe('a round', () => {
  const HIDDEN = 'hidden-case-value';
  const tasks: string[] = [];
  const leaky = 'def f(n, secret=""):\n    raise ValueError(secret + "-raised-by-a-candidate")\n';
  const listening: Solver = async (task) => (tasks.push(JSON.stringify(task)), { code: leaky, raw_response: '' });
  const secretive = {
    ...DOUBLING,
    tests: expecting('0', '2').tests.map((one) => ({ ...one, kwargs: `{"secret":"${HIDDEN}"}` })),
  };
  const right = 'def f(n, secret):\n    return 2 * n\n';
  let world: World;
  beforeAll(async () => {
    world = await newWorld({
      miners: [answering(right), listening, 'crashing', 'silent', 'badly_signed'],
      problems: [secretive],
      chain: { blockMs: 20 },
    });
  });

  test('commits every response, and only then asks for the cases, which no history, log, page or miner sees', async () => {
    const calls: { step: string; request: any; reply: any }[] = [];
    const round = await world.play(async (step, act, body) => {
      const response = act();
      calls.push({ step, request: JSON.parse(body.toString()), reply: await response.clone().json() });
      return response;
    }, 'challenge-scored');

    expect(calls.map(({ step }) => step)).toEqual(['lease', 'commit', 'reveal', 'feedback']);
    const [, commit, reveal, feedback] = calls;
    expect(commit!.request.submissions.map(({ error }: any) => error !== '')).toEqual([false, false, true, true, true]);
    expect([commit!.reply.accepted, reveal!.request.commit_token]).toEqual([true, commit!.reply.commit_token]);
    expect(feedback!.request).toMatchObject({
      pass_rate: 0.2,
      band: 'unknown',
      num_responses: 5,
      verdicts: [
        { uid: 0, passed: true },
        { uid: 1, passed: false },
      ],
    });
    expect(await windows(world)).toEqual([
      ['passed'],
      ['runtime_error'],
      ['http_status'],
      ['connection'],
      ['unauthenticated'],
      [],
    ]);
    expect(round.entries[0]).toMatchObject({
      payment: 1,
      run: { implementation_id: round.implementation_id, backend: 'bubblewrap' },
    });
    expect(round.result.verdicts[1]).toMatch(/^0 .* passed .* 1\.0000$/);

    const { client, names, statusUrl, settings } = world.validator;
    const histories = await Promise.all([names.challenge(round.id), names.rounds].map((id) => historyOf(client, id)));
    const payloads = [...histories.join().matchAll(/"data": ?"([^"]*)"/g)].map(([, data]) =>
      Buffer.from(data!, 'base64').toString(),
    );
    const runs = `/api/verifier-implementations/${round.implementation_id}/runs`;
    const paths = [
      '/',
      `/rounds/${round.id}`,
      '/metrics',
      '/healthz',
      runs,
      `/api/verification-runs/${round.entries[1]!.run!.id}/evidence/failure.txt`,
    ];
    const pages = await Promise.all(paths.map(async (path) => (await fetch(statusUrl + path)).text()));
    const seen = [...histories, ...payloads, ...world.logged, ...pages, ...tasks].join('\n');
    expect(payloads.join()).toContain(round.suite_hash);
    const seed = JSON.parse(readFileSync(hotkeyFile(settings), 'utf8')).secretSeed.slice(2);
    for (const secret of [HIDDEN, seed, commit!.reply.commit_token, 'raised-by-a-candidate', 'return 2 * n'])
      expect(seen).not.toContain(secret);
    expect(tasks.join()).not.toContain('doubling');
  });

  test.each<[string, string, Parameters<typeof at>[1]]>([
    ['empty', 'lease', () => new Response(null, { status: 204 })],
    ['paced', 'lease', () => json(429, {}, { 'Retry-After': '0' })],
    ['lease_malformed', 'lease', async (said) => json(200, { ...(await said()), extra: 1 })],
    ['grader_unready', 'lease', async (said) => json(200, { ...(await said()), language: 'rust', entrypoint: 'main' })],
    ['commit_rejected', 'commit', () => json(422, { detail: 'no' })],
    ['protocol_error', 'commit', async (said) => json(200, { ...(await said()), num_submissions: 1 })],
    ['protocol_error', 'reveal', async (said) => json(200, { ...(await said()), language: 'rust' })],
    ['reveal_rejected', 'reveal', () => json(403, {})],
  ])(
    'that ends as %s at the %s changes no score, and asks nothing more of the service',
    async (outcome, last, answer) => {
      const [before, steps] = [await windows(world), [] as string[]];
      const round = await world.play(
        (step, act) => (steps.push(step), at(last, answer)(step, act)),
        `challenge-${outcome}-at-${last}`,
      );
      expect([round.outcome, round.result.outcome, await windows(world)]).toEqual([outcome, outcome, before]);
      const order = ['lease', 'commit', 'reveal'];
      expect(steps).toEqual(order.slice(0, order.indexOf(last) + 1));
    },
  );

  test('whose replies are lost, and whose feedback fails, is leased once, committed once and scored', async () => {
    const [before, bodies] = [{ ...world.service.challenges.stats }, {} as Record<string, string[]>];
    const intercept: typeof world.service.intercept = (step, act, body) => {
      const response = act();
      return (bodies[step] ??= []).push(body.toString()) <= 4 ? json(503, {}) : response;
    };
    expect((await world.play(intercept, 'challenge-unavailable')).outcome).toBe('unavailable');
    expect((await world.play(intercept, 'challenge-retried')).outcome).toBe('scored');
    expect(['lease', 'commit', 'reveal'].map((step) => [bodies[step]!.length, new Set(bodies[step]).size])).toEqual(
      Array(3).fill([5, 1]),
    );
    expect(world.service.challenges.stats).toEqual({
      leased: before.leased + 1,
      committed: before.committed + 1,
      revealed: before.revealed + 1,
      conflicting_commits: 0,
    });
  });

  test('with no language in its lease is Python, and names none to miners', async () => {
    world.service.challenges.terms.namesLanguage = false;
    expect(await world.play()).toMatchObject({ outcome: 'scored', num_passed: 1 });
    expect([tasks[0]!.includes('"language"'), tasks.at(-1)!.includes('"language"')]).toEqual([true, false]);
    world.service.challenges.terms.namesLanguage = true;
  });

  test('whose reveal keeps failing is tried until the lease expires', async () => {
    world.service.challenges.terms.lifetimeS = 8;
    const round = await world.play(
      at('reveal', () => json(503, {})),
      'challenge-lease_expired',
    );
    expect(round.outcome).toBe('lease_expired');
    expect(round.ended_at).toBeGreaterThan(round.expires_at!);
    world.service.challenges.terms.lifetimeS = TERMS.lifetimeS;
  });

  test('that is reset from the UI is not scored twice', async () => {
    const { id } = await world.play();
    const [before, stats] = [await windows(world), { ...world.service.challenges.stats }];
    const { client, names, temporal } = world.validator;
    const firstTask = (await world.handleOf(id).fetchHistory()).events!.find(
      (event) => event.workflowTaskCompletedEventAttributes,
    )!;
    const workflowExecution = { workflowId: names.challenge(id) };
    await client.workflowService.resetWorkflowExecution({
      namespace: temporal.namespace,
      workflowExecution,
      workflowTaskFinishEventId: firstTask.eventId,
      requestId: 'reset',
    });
    expect((await world.handleOf(id).result()).outcome).toBe('scored');
    expect([await windows(world), world.service.challenges.stats]).toEqual([before, stats]);
  });

  test('that is cancelled ends as abandoned', async () => {
    const id = await world.allow();
    world.service.intercept = at('commit', async () => (await world.handleOf(id).cancel(), json(503, {})));
    expect((await world.ended(id, 'challenge-abandoned')).outcome).toBe('abandoned');
  });

  test('zeroes a miner with a history who has stopped serving, and gives a newcomer nothing of its predecessor', async () => {
    await world.node.chain.update(2, { axon: undefined });
    await world.node.chain.update(3, { hotkey: hotkeyNamed('newcomer').address });
    await world.play();
    const [, , stopped, newcomer] = await windows(world);
    expect([stopped!.at(-1), newcomer]).toEqual(['not_serving', []]);
  });

  test('is not followed by another during a Retry-After pause, across a restart, until an operator lifts it', async () => {
    const { id } = await world.play(at('lease', () => json(429, {}, { 'Retry-After': '9'.repeat(400) })));
    await until('the pause', async () => (await readPacing(world.db))?.why === PAUSED);
    const [next, before] = [await world.allow(), await windows(world)];
    await world.restart();
    expect(await assay(['status', ...world.flags])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/in 100 years: a Retry-After pause/),
    });
    expect([(await latestRounds(world.db, 1))[0]!.id, await windows(world)]).toEqual([id, before]);
    expect((await assay(['rounds', 'resume', ...world.flags])).code).toBe(0);
    expect((await world.ended(next)).outcome).toBe('scored');
    const rounds = world.validator.client.workflow.getHandle(world.validator.names.rounds);
    await recordHistory('rounds-resumed', rounds);
    await recordHistory(
      'rounds-continued',
      world.validator.client.workflow.getHandle(
        rounds.workflowId,
        (await rounds.describe()).raw.workflowExecutionInfo!.firstRunId!,
      ),
    );
  });
});

describe('dealing', () => {
  let world: World;
  beforeAll(async () => {
    world = await newWorld({
      miners: Array(4).fill('right'),
      chain: { blockMs: 20 },
      values: { DISPATCH_SUBSET_K: '', SCORE_DECAY_NONRESPONDERS: 'false' },
    });
  });
  const dealt = async () => (await world.play()).entries.map(({ uid }) => uid);

  test('goes to half of the miners in rotation, or to more for a quorum', async () => {
    expect([...(await dealt()), ...(await dealt())].sort()).toEqual([0, 1, 2, 3]);
    world.service.challenges.terms.quorum = 3;
    expect(await dealt()).toHaveLength(3);
  });

  test('stops while a quorum cannot be met, and starts again once that is forgotten', async () => {
    world.service.challenges.terms.quorum = 5;
    const unmet = await world.play(undefined, 'challenge-quorum_unmet');
    world.service.challenges.terms.quorum = 1;
    const next = await world.play();
    expect([unmet.outcome, next.outcome]).toEqual(['quorum_unmet', 'scored']);
    expect(next.opened_at - unmet.ended_at!).toBeGreaterThanOrEqual(360 * 20);
  });

  test('leaves a miner who stopped serving alone, if the operator says so', async () => {
    const before = (await windows(world))[0];
    await world.node.chain.update(0, { axon: undefined });
    await world.play();
    expect((await windows(world))[0]).toEqual(before);
  });

  test('spends no lease while the chain cannot be read', async () => {
    world.node.intercept = () => 'fail';
    const [leased, id] = [world.service.challenges.stats.leased, await world.allow()];
    await until('the obstacle', async () => (await readPacing(world.db))?.why.includes('the chain cannot be read'));
    expect(world.service.challenges.stats.leased).toBe(leased);
    world.node.intercept = undefined;
    expect((await world.ended(id)).outcome).toBe('scored');
  });
});

describe('a miner who is still solving', () => {
  const asked: string[][] = [[], []];
  let release: (() => void) | undefined;
  const quick: Solver = async ({ problem_id }) => (asked[0]!.push(problem_id), { code: RIGHT, raw_response: '' });
  const stalling: Solver = async ({ problem_id }) => {
    if (asked[1]!.push(problem_id) % 2 === 1) await new Promise<void>((resolve) => (release = resolve));
    return { code: RIGHT, raw_response: '' };
  };
  let world: World;
  beforeAll(async () => void (world = await newWorld({ miners: [quick, stalling] })));

  async function interrupted(meanwhile?: (askUntil: number) => unknown) {
    release = undefined;
    const id = await world.allow();
    await until(
      'one answer',
      async () =>
        release && (await world.db.selectFrom('attempts').select('uid').where('round_id', '=', id).executeTakeFirst()),
    );
    const { ask_until, deadline_s } = await getRound(world.db, id);
    await world.restart({}, () => meanwhile?.(ask_until! - 1000 * deadline_s!));
    return world.ended(id);
  }

  test('is asked again after a restart, with the same request id, and timed from the first send', async () => {
    const { entries, frozen_at, dealt_at } = await interrupted();
    expect(asked).toEqual([[expect.any(String)], [asked[1]![0], asked[1]![0]]]);
    expect(entries.map(({ passed, excuse }) => [passed, excuse])).toEqual([
      [true, null],
      [true, null],
    ]);
    expect(entries[1]!.latency_ms).toBeGreaterThan((frozen_at! - dealt_at!) / 2);
  });

  test('is committed but gets no observation if our outage left it less than the deadline', async () => {
    Object.assign(world.service.challenges.terms, { lifetimeS: 50, deadlineS: 30 });
    const { outcome, entries } = await interrupted((lastFullStart) =>
      until('the full deadline to be lost', () => Date.now() > lastFullStart),
    );
    expect([outcome, entries.map(({ excuse, payment }) => [excuse, payment])]).toEqual([
      'scored',
      [
        [null, 1],
        ['short_deadline', null],
      ],
    ]);
    expect(await windows(world)).toEqual([['passed', 'passed'], ['passed'], []]);
  });
});

test('silence is a zero, unless the chain and the service were both unreachable', async () => {
  let onAsked = (): unknown => undefined;
  const vanishing: Solver = async () => (await onAsked(), { code: '', raw_response: '' });
  const world = await newWorld({ miners: ['right', vanishing], terms: { deadlineS: 7 } });
  onAsked = () => new Promise(() => {});
  expect((await world.play()).entries[1]).toMatchObject({ fault: 'http_status', payment: 0 });
  onAsked = async () => {
    await until(
      'the other answer',
      async () => (await world.db.selectFrom('attempts').select('uid').execute()).length === 3,
    );
    world.node.intercept = () => 'fail';
    await world.service.close();
    await world.miners[1]!.close();
  };
  const id = await world.allow();
  const attempt = await until('the attempt', () =>
    world.db.selectFrom('attempts').selectAll().where('round_id', '=', id).where('uid', '=', 1).executeTakeFirst(),
  );
  expect(attempt).toMatchObject({ fault: 'connection', excuse: 'our_outage' });
});
