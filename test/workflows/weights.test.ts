import { describe, expect, test } from '@jest/globals';
import { vectorFor } from '../../src/activities/weights.js';
import type { Db } from '../../src/ledger/db.js';
import { importHistories } from '../../src/ledger/imports.js';
import { readPacing } from '../../src/ledger/pacing.js';
import { latestSubmissions, readWeightWatch } from '../../src/ledger/submissions.js';
import { readStatus } from '../../src/reports/status.js';
import { PAUSED } from '../../src/rules/pacing.js';
import { startAssay } from '../support/cli.js';
import { newLedger } from '../support/ledger.js';
import { hotkeyNamed, playRound, register } from '../support/rounds.js';
import { recordHistory } from '../support/temporal.js';
import { until } from '../support/until.js';
import { newSubnet, newWorld, type World } from '../support/world.js';

const VECTOR = [
  [0, 65535],
  [1, 32768],
];

/** Gives the first two miners the scores 1 and 0.5, or these. */
function score(db: Db, { miners }: Pick<World, 'miners'>, payments = [1, 0.5], observations = 4) {
  const entries = (payment: number) => Array(observations).fill({ observedAt: 1, payment });
  return importHistories(
    db,
    payments.map((payment, uid) => ({ uid, hotkey: miners[uid]!.hotkey.address, entries: entries(payment) })),
  );
}

const statuses = async (db: Db) => (await latestSubmissions(db, 99)).reverse().map(({ status }) => status);
const reach = (db: Db, status: string, nth = 0) =>
  until(`submission ${nth + 1} to be ${status}`, async () => (await statuses(db))[nth] === status);
const skipped = (db: Db, words: string) =>
  until(`a skip for ${words}`, async () => (await readWeightWatch(db))?.skipped?.includes(words));
const onChain = ({ node, validatorUid }: Pick<World, 'node' | 'validatorUid'>) =>
  node.chain.head.neurons[validatorUid]!.weights;
const schedule = ({ validator }: World) => validator.client.schedule.getHandle(validator.names.weights);
const health = async ({ db, validator }: World) =>
  (await readStatus(db, validator.settings)).checks.find(({ name }) => name === 'weights')!;

async function scoredWorld(options: Parameters<typeof newWorld>[0], prepare?: (world: World) => unknown) {
  const world = await newWorld(options);
  await skipped(world.db, 'no miner has 4 observations');
  await prepare?.(world);
  await score(world.db, world);
  await schedule(world).trigger();
  return world;
}

/** Saves the latest run whose result has this status, or that was skipped. */
async function record({ validator: { client } }: World, name: string, status?: string) {
  if (!process.env.ASSAY_RECORD_HISTORIES) return;
  await until('a closed run', async () => {
    for await (const { workflowId, runId } of client.workflow.list({
      query: 'WorkflowType = "weights" and ExecutionStatus = "Completed"',
    })) {
      const handle = client.workflow.getHandle(workflowId, runId);
      if ((await handle.result()).status === status) return recordHistory(name, handle).then(() => true);
    }
  });
}

test('a commit is reported as committed, then applied; a lost reveal turns health red', async () => {
  // The beacon keeps real time, so on these fast blocks a second commit could come due before the first is revealed.
  const world = await scoredWorld({ chain: { tempo: 80 } }, ({ node }) =>
    node.chain.configure({ rateLimitBlocks: 100_000 }),
  );
  await reach(world.db, 'applied');
  expect(onChain(world)).toEqual(VECTOR);
  expect(world.logged.map((line) => JSON.parse(line).msg).filter((msg) => msg.startsWith('Weights'))).toEqual([
    'Weights committed',
    'Weights applied',
  ]);
  expect((await schedule(world).describe()).policies).toMatchObject({ overlap: 'BUFFER_ONE', catchupWindow: 60_000 });
  await record(world, 'weights-committed', 'committed');
  await record(world, 'weights-skipped');

  world.node.chain.faults.loseReveals = true;
  await world.node.chain.update(world.validatorUid, { weights: [[0, 1]] });
  await world.node.chain.configure({ rateLimitBlocks: 0 });
  await until('an unapplied commit', async () => (await statuses(world.db)).includes('unapplied'));
  expect(await health(world)).toMatchObject({
    state: 'fail',
    detail: expect.stringContaining('committed, but never applied'),
  });
  await world.close();
});

test('an included failure is named and retried at once; the cadence and the path follow the chain', async () => {
  const world = await scoredWorld({ chain: { commitReveal: false, blockMs: 20 } }, ({ node }) =>
    node.chain.faults.errors.push('SettingWeightsTooFast'),
  );
  const { chain } = world.node;
  await reach(world.db, 'applied', 1);
  await chain.configure({ rateLimitBlocks: 400 });
  const newcomer = hotkeyNamed('newcomer').address;
  await chain.update(0, { hotkey: newcomer });
  await reach(world.db, 'applied', 2);
  await chain.configure({ rateLimitBlocks: 0, commitReveal: true });

  const [third, second, failed] = await latestSubmissions(world.db, 3);
  expect(failed).toMatchObject({
    status: 'failed',
    reason: 'SettingWeightsTooFast',
    included_block: expect.any(Number),
  });
  expect(second!.vector).toBe(JSON.stringify(VECTOR));
  expect(third!.included_block! - second!.included_block!).toBeGreaterThanOrEqual(420);
  // No round has run since uid 0 changed hands.
  expect(third!.vector).toBe('[[1,65535]]');
  await until('a commit', () => chain.history.at(-1)!.call === 'commitTimelockedMechanismWeights');
  await record(world, 'weights-retried', 'applied');

  await chain.update(world.validatorUid, { validatorPermit: false });
  await skipped(world.db, 'no validator permit');
  expect((await health(world)).state).toBe('fail');
  await world.close();
});

test('a lost reply is settled from the chain, and health turns red once the weights are two intervals old', async () => {
  let sent = 0;
  const world = await scoredWorld({ chain: { commitReveal: false, blockMs: 20 } }, ({ node }) => {
    node.intercept = (method) =>
      method === 'author_submitExtrinsic' ? (++sent === 1 ? 'lose_reply' : 'fail') : undefined;
  });
  await reach(world.db, 'applied');
  expect(world.node.chain.history).toHaveLength(1);
  await until('red', async () => (await health(world)).state === 'fail');
  expect((await readStatus(world.db, world.validator.settings)).weights.age_blocks).toBeGreaterThan(360);
  await world.close();
});

test('weights are set during a Retry-After pause, as soon as a block includes them', async () => {
  const world = await scoredWorld({ chain: { commitReveal: false } }, async (world) => {
    await world.play(async () => new Response('{}', { status: 429, headers: { 'Retry-After': '86400' } }));
    await until('the pause', async () => (await readPacing(world.db))?.why === PAUSED);
    Object.defineProperty(world.node.chain, 'finalised', { value: world.node.chain.finalised });
  });
  await reach(world.db, 'applied');
  expect((await latestSubmissions(world.db, 1, 'applied'))[0]!.included_block).toBeGreaterThan(
    world.node.chain.finalised,
  );
  expect((await readPacing(world.db))?.why).toBe(PAUSED);
  await world.close();
});

test.each([
  ['every score is zero', [0, 0], 4],
  ['no miner has 4 observations', [1, 1], 3],
])('nothing is sent while %s', async (reason, payments, observations) => {
  const subnet = await newSubnet({ problems: [] });
  const db = await newLedger(undefined, subnet.dataDir);
  await score(db, subnet, payments, observations);
  const validator = startAssay(['run', '--data-dir', subnet.dataDir], subnet.values);
  await skipped(db, reason);
  await validator.stop();
  expect([await statuses(db), subnet.node.chain.history]).toEqual([[], []]);
});

test("a uid gets none of its last holder's weight, though the ledger has not seen it change hands", async () => {
  const db = await newLedger();
  await register(db, ['stays', 'former']);
  for (let round = 0; round < 4; round++) await playRound(db, [{ uid: 0 }, { uid: 1 }]);
  const neurons = ['stays', 'newcomer'].map((hotkey, uid) => ({ uid, hotkey }));
  expect(await vectorFor({ db }, { neurons } as any)).toEqual([[0, 65535]]);
});

describe('a validator that is killed', () => {
  async function killedAt(moment: string) {
    // Slow blocks keep the next rightful submission out of the count, and the signed bytes valid through two restarts.
    const blockMs = moment === 'before sending' ? 12_000 : 3000;
    const subnet = await newSubnet({ problems: [], chain: { commitReveal: false, blockMs } });
    const db = await newLedger(undefined, subnet.dataDir);
    await score(db, subnet);
    const run = (...flags: string[]) => startAssay(['run', '--data-dir', subnet.dataDir, ...flags], subnet.values);
    const first = run();
    let sending = false;
    subnet.node.chain.faults.holdPool = moment === 'after sending';
    subnet.node.intercept = async (method) => {
      const reading = sending;
      sending ||= method === 'author_submitExtrinsic';
      if (moment === 'before sending' ? !sending : !reading) return undefined;
      if (moment === 'after inclusion') await until('inclusion', () => subnet.node.chain.history.length);
      return first.stop('SIGKILL').then(() => 'ignore' as const);
    };
    await first.done;
    subnet.node.intercept = undefined;
    subnet.node.chain.faults.holdPool = false;
    expect(await statuses(db)).toEqual(['signed']);
    return { subnet, db, run };
  }

  test.each(['after sending', 'after inclusion'])('%s leaves exactly one submission on chain', async (moment) => {
    const { subnet, db, run } = await killedAt(moment);
    const second = run();
    await reach(db, 'applied');
    expect([(await second.stop()).code, await statuses(db), subnet.node.chain.history.length, onChain(subnet)]).toEqual(
      [0, ['applied'], 1, VECTOR],
    );
  });

  test('before sending does too, though not if it restarts as a dry run', async () => {
    const { subnet, db, run } = await killedAt('before sending');
    const dry = run('--dry-run');
    await skipped(db, 'dry run');
    await dry.stop();
    expect(subnet.node.chain.history).toEqual([]);
    const real = run();
    await until('weights', async () => (await statuses(db)).includes('applied'));
    await real.stop();
    expect([subnet.node.chain.history.length, onChain(subnet)]).toEqual([1, VECTOR]);
  }, 240_000);
});

test('a dry run signs nothing', async () => {
  const world = await scoredWorld({ validator: { dryRun: true } });
  await skipped(world.db, 'it would set 2 weights');
  expect([await statuses(world.db), world.node.chain.history]).toEqual([[], []]);
});
