// Our fault is no zero, and no candidate can make it look like ours.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { canStartDockerd, Dockerd } from '../../drill/dockerd.js';
import { liveGraders } from '../../src/ledger/graders.js';
import { readPacing } from '../../src/ledger/pacing.js';
import { getRound } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import type { Solver } from '../../src/miner/server.js';
import { assayJson } from '../support/cli.js';
import { describeWith, scratchDir } from '../support/parts.js';
import { DOCKER } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { answering, newWorld, RIGHT, type World, WRONG } from '../support/world.js';

const SABOTEUR =
  'import resource\ndef f(n):\n    resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))\n    return 2 * n\n';
const slowly = (seconds: number) => `import time\ndef f(n):\n    time.sleep(${seconds})\n    return 2 * n\n`;
const reasons = ({ entries }: Awaited<ReturnType<World['play']>>) => entries.map(({ run }) => run?.reason);

test('candidates that kill their supervisors get zeros, and neither discard the round nor hold up the next lease', async () => {
  const codes = [slowly(3), RIGHT];
  const slowAtFirst: Solver = async () => ({ code: codes.shift()!, raw_response: '' });
  const world = await newWorld({
    miners: [slowAtFirst, answering(SABOTEUR), answering(SABOTEUR), answering(SABOTEUR)],
  });
  const first = await world.allow();
  await until('the first lease', () => world.service.challenges.stats.committed);
  const second = await world.ended(await world.allow());
  const round = await world.ended(first);
  expect([round.outcome, reasons(round), round.entries.map(({ payment }) => payment)]).toEqual([
    'scored',
    ['passed', ...Array(3).fill('sandbox_error')],
    [1, 0, 0, 0],
  ]);
  expect(second.opened_at).toBeLessThan(round.scored_at!);
  await world.close();
});

describeWith(
  'root, dockerd and a Python image (ASSAY_TEST_IMAGE)',
  canStartDockerd && DOCKER.DOCKER_IMAGE,
  'a Docker daemon',
  () => {
    let [docker, world] = [] as unknown as [Dockerd, World];
    beforeAll(async () => {
      docker = new Dockerd(scratchDir());
      await docker.start();
      await docker.load(DOCKER.DOCKER_IMAGE!);
      const miners = [answering(slowly(1)), answering(slowly(1)), answering(WRONG)];
      world = await newWorld({ miners, values: { ...DOCKER, DOCKER_HOST: docker.host } });
    });
    afterAll(async () => {
      await world.close();
      await docker.close();
    });

    /** Plays a round, and does something once its first verdict has landed. */
    async function playWith(fault: () => Promise<unknown>, fixture?: string) {
      const id = await world.allow();
      await until('a verdict', () =>
        world.db.selectFrom('runs').select('id').where('round_id', '=', id).executeTakeFirst(),
      );
      await fault();
      return world.ended(id, fixture);
    }

    test('that is killed and restarted mid-round produces no zero, and leaves no container', async () => {
      const round = await playWith(() => docker.stop('SIGKILL').then(() => docker.start()));
      expect(reasons(round)).toEqual(['passed', 'passed', 'wrong_answer']);
      await until('no container', async () => (await docker.engine.docker.listContainers({ all: true })).length === 0);
    }, 240_000);

    test('that hangs mid-round produces no zero', async () => {
      const round = await playWith(async () => {
        docker.signal('SIGSTOP');
        const from = world.logged.length;
        await until('a probe', () => world.logged.slice(from).some((line) => line.includes('probing'))).finally(() =>
          docker.signal('SIGCONT'),
        );
      });
      expect(reasons(round)).toEqual(['passed', 'passed', 'wrong_answer']);
    }, 240_000);

    test('that stays away discards the round and stops leasing; a regrade then scores it in its place', async () => {
      await world.restart({ probePatienceMs: 1000 });
      const before = await readStandings(world.db);
      const round = await playWith(() => docker.stop('SIGKILL'), 'challenge-sandbox_unhealthy');
      expect([round.outcome, await readStandings(world.db)]).toEqual(['sandbox_unhealthy', before]);
      const next = await world.allow();
      await until('the obstacle', async () => (await readPacing(world.db))?.why.includes('the sandbox does not work'));

      await docker.start();
      await world.ended(next);
      expect((await liveGraders(world.db)).find(({ language }) => language === 'python')!.problem).toBeNull();
      const regrade = (...flags: string[]) =>
        assayJson(['rounds', 'regrade', String(round.id), ...flags, ...world.flags], world.values);
      expect((await regrade()).changes).toHaveLength(3);
      expect((await getRound(world.db, round.id)).outcome).toBe('sandbox_unhealthy');
      await regrade('--apply');
      expect((await readStandings(world.db))[0]!.window.slice(-2)).toMatchObject([
        { round_id: round.id, reason: 'passed' },
        { round_id: next },
      ]);
    }, 240_000);
  },
);
