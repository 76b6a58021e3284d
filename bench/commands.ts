// Times the commands and routes beside a running validator: at a usual size, and at ten times it.
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rawCases } from '../src/protocol/cases.js';
import { writeJson } from '../src/protocol/exact-json.js';
import { packagePath } from '../src/settings/paths.js';
import { type Env, getRoute, runCommand } from './command.js';
import { rounded } from './machine.js';
import { assayRounds } from './rounds.js';
import { halfWrong, range } from './workloads.js';

const USUAL = { miners: 100, programs: 20, uids: 256, fixtures: 5, clauses: 50_000 };
const SAT = 'vct_satassignment';

type Sizes = typeof USUAL;

interface Timer {
  dir: string;
  /** The first words name the row. Resolves to the command's JSON. */
  command<T>(what: string, ...args: string[]): Promise<T>;
  route(what: string, path?: string): Promise<void>;
}

const jsonFile = (dir: string, name: string, value: unknown): Promise<void> =>
  writeFile(join(dir, name), JSON.stringify(value));

async function timeRound({ dir, command, route }: Timer, sizes: Sizes): Promise<void> {
  for (const what of ['doctor', 'status', 'scores', 'rounds list']) await command(what);
  await command('explain', '1');
  const { implementation_id } = await command<{ implementation_id: string }>('rounds show', '1');
  await command('rounds export', '1', 'round.json');
  await command('rounds replay', 'round.json');
  await command('rounds regrade', '1');
  for (const path of ['/', '/rounds/1', '/healthz', '/metrics']) await route(path);
  await route('/api/…/runs', `/api/verifier-implementations/${implementation_id}/runs`);

  const problem = halfWrong(sizes.programs);
  await writeFile(join(dir, 'problems.jsonl'), writeJson({ ...problem, tests: rawCases(problem.tests) }));
  await command('grade', 'problems.jsonl');
}

async function timeScoreFile({ dir, command }: Timer, { uids }: Sizes): Promise<void> {
  const byUid = (value: (uid: number) => unknown): object => Object.fromEntries(range(uids).map((n) => [n, value(n)]));
  await jsonFile(dir, 'scores.json', {
    ...{ version: 2, num_uids: uids, window_seconds: 57_600, max_samples: 200, min_samples: 4 },
    hotkeys: byUid((uid) => `hotkey-${uid}`),
    histories: byUid((uid) => range(200).map((n) => [1.7e9 + 450 * n, ((n + uid) % 7) / 7])),
  });
  await command('scores import', 'scores.json', '--data-dir', 'imported');
  await command('scores export', 'exported.json', '--data-dir', 'imported');
}

async function timeRegistry(
  { dir, command, route }: Timer,
  { fixtures, clauses }: Sizes,
  image: string,
): Promise<void> {
  const fixture = (key: string): object => ({
    key,
    artifacts: { assignment: 'fixtures/satisfying.sol' },
    reference: { formula: 'fixtures/small.cnf' },
    expected_result: 'verified',
  });
  await cp(packagePath('examples', 'sat'), join(dir, 'sat'), { recursive: true });
  const variables = range(clauses).map((n) => n + 1);
  const formula = variables.map((n) => `${n} -${1 + ((7 * n) % clauses)} -${1 + ((13 * n) % clauses)} 0`);
  await writeFile(join(dir, 'f.cnf'), [`p cnf ${clauses} ${clauses}`, ...formula].join('\n'));
  await writeFile(join(dir, 'f.sol'), `v ${variables.join(' ')} 0`);
  const files = ['--artifact', 'assignment=f.sol', '--reference', 'formula=f.cnf'];
  const register = (): Promise<{ id: string }> =>
    command('verifier register', 'sat', '--runtime', 'tfp-runtime/bench:1');

  await command('verifier runtime add', 'tfp-runtime/bench:1', image);
  await jsonFile(dir, 'sat/fixtures.json', range(fixtures).map(String).map(fixture));
  const { id: old } = await register();
  await command('verifier conform', old);
  await jsonFile(dir, 'sat/fixtures.json', [fixture('more')]);
  await command('verifier fixtures add', SAT, 'sat');
  await command('verifier fixtures retract', SAT, 'more', '--reason', 'a benchmark');
  const run = await command<{ id: string }>('verifier run', SAT, ...files);
  await command('verifier diff', old, (await register()).id, ...files);
  await command('verifier list');
  await command('verifier show', old);
  await command('verifier yank', old);
  await command('verifier revoke', old, '--reason', 'a benchmark');
  await route('/api/…/program', `/api/verifier-implementations/${old}/program`);
  await route('/api/…/evidence', `/api/verification-runs/${run.id}/evidence/why.txt`);
}

export async function commandRows(env: Env): Promise<object[]> {
  const rows = new Map<string, object>();
  for (const [column, factor] of Object.entries({ usual_s: 1, tenfold_s: 10 })) {
    const sizes = Object.fromEntries(Object.entries(USUAL).map(([key, size]) => [key, factor * size])) as Sizes;
    const time = async <T>(what: string, work: () => Promise<T>): Promise<T> => {
      const startedAt = performance.now();
      const result = await work();
      rows.set(what, { what, ...rows.get(what), [column]: rounded((performance.now() - startedAt) / 1000) });
      return result;
    };
    const afterwards = async (dir: string, values: Env): Promise<void> => {
      const timer: Timer = {
        dir,
        async command(what, ...args) {
          const printed = await time(`assay ${what}`, () =>
            runCommand(dir, [...what.split(' '), ...args, '--json'], values),
          );
          return JSON.parse(printed.slice(0, printed.indexOf('\n')));
        },
        route: (what, path = what) => time(`GET ${what}`, () => getRoute(dir, path)),
      };
      await timeRound(timer, sizes);
      await timeScoreFile(timer, sizes);
      await timeRegistry(timer, sizes, env.DOCKER_IMAGE ?? '');
    };
    await assayRounds([halfWrong(sizes.miners)], { env, staged: true, afterwards });
  }
  return [...rows.values()];
}
