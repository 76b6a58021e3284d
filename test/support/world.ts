// A local subnet and a validator in this process, which leases only when a test asks for a round.
import { afterAll } from '@jest/globals';
import { pino } from 'pino';
import { startSubnet, type SubnetOptions } from '../../src/devnet/subnet.js';
import { entriesOf } from '../../src/ledger/observations.js';
import { getRound, latestRounds } from '../../src/ledger/rounds.js';
import type { Solver } from '../../src/miner/server.js';
import type { Problem } from '../../src/protocol/problems-file.js';
import { parseSettings } from '../../src/settings/load.js';
import { startValidator, type ValidatorOptions } from '../../src/workers/validator.js';
import { scratchDir } from './parts.js';
import { BUBBLEWRAP, expecting, type Values } from './sandbox.js';
import { recordHistory } from './temporal.js';
import { until } from './until.js';

export const RIGHT = 'def f(n):\n    return 2 * n\n';
export const WRONG = 'def f(n):\n    return n * n\n';

export const DOUBLING: Problem = {
  problem_id: 'doubling',
  language: 'python',
  statement: 'Double it.',
  ...expecting('0', '2', '4'),
  public_examples: [],
  programs: [
    { name: 'right', code: RIGHT, passes: true },
    { name: 'wrong', code: WRONG, passes: false },
  ],
};

export const answering =
  (code: string): Solver =>
  async () => ({ code, raw_response: '' });

const toClose: { close(): unknown }[] = [];
afterAll(async () => {
  for (const running of toClose.reverse()) await running.close();
});

export interface WorldOptions extends Partial<SubnetOptions> {
  values?: Values;
  validator?: Partial<ValidatorOptions>;
}

/** The subnet alone, and the settings with which a validator joins it. Every miner is dealt every round. */
export async function newSubnet({ values: given, ...options }: WorldOptions = {}) {
  const subnet = await startSubnet({
    miners: ['right', 'wrong'],
    problems: [DOUBLING],
    walletPath: scratchDir(),
    ...options,
    terms: { paceMs: 0, ...options.terms },
  });
  toClose.push(subnet);
  const values: Values = {
    ...subnet.values,
    ...BUBBLEWRAP,
    DISPATCH_SUBSET_K: '0',
    STATUS_PORT: '0',
    TEMPORAL_UI_PORT: '0',
    MIN_FREE_DISK_GIB: '0',
    ...given,
  };
  return { ...subnet, values, dataDir: scratchDir() };
}

export async function newWorld(options: WorldOptions = {}) {
  const subnet = await newSubnet(options);
  const logged: string[] = [];
  const log = pino(
    { level: 'debug' },
    { write: (line) => void (logged.push(line), process.env.ASSAY_TEST_LOG && process.stderr.write(line)) },
  );
  let allowed = 0;
  const lastRound = async (): Promise<number> => (await latestRounds(world.validator.db, 1))[0]?.id ?? 0;
  const hold = async (): Promise<string | undefined> =>
    allowed > 0 && (await lastRound()) < allowed ? undefined : 'the test wants no round';
  const start = (more: Partial<ValidatorOptions> = {}) =>
    startValidator({
      dataDir: subnet.dataDir,
      settings: parseSettings(subnet.values),
      log,
      hold,
      ...options.validator,
      ...more,
    });

  const world = {
    ...subnet,
    logged,
    validator: await start(),
    get db() {
      return world.validator.db;
    },
    /** The options that point a command at this validator. */
    flags: ['--data-dir', subnet.dataDir],
    handleOf: (round: number) => world.validator.client.workflow.getHandle(world.validator.names.challenge(round)),
    /** Lets one more round start, and resolves to its id. */
    async allow() {
      return (allowed = (await lastRound()) + 1);
    },
    /** Waits for a round's workflow to close. `fixture` names its history among the replay fixtures. */
    async ended(id: number, fixture?: string) {
      await until(`round ${id} to end`, async () => (await getRound(world.db, id).catch(() => undefined))?.outcome);
      const result = await world.handleOf(id).result();
      if (fixture) await recordHistory(fixture, world.handleOf(id));
      const round = await getRound(world.db, id);
      return { ...round, result, entries: await entriesOf(world.db, { roundId: id, grading: round.grading ?? 1 }) };
    },
    /** Plays one round, with the service's answers passed through `intercept`. */
    async play(intercept?: typeof subnet.service.intercept, fixture?: string) {
      subnet.service.intercept = intercept;
      return world.ended(await world.allow(), fixture).finally(() => (subnet.service.intercept = undefined));
    },
    async restart(more?: Partial<ValidatorOptions>, meanwhile?: () => unknown) {
      await world.validator.close();
      await meanwhile?.();
      world.validator = await start(more);
    },
    async close() {
      await world.validator.close();
      await subnet.close();
    },
  };
  toClose.push(world);
  return world;
}

export type World = Awaited<ReturnType<typeof newWorld>>;
