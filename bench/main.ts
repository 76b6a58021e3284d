// `npm run bench`. docs/performance.md has the method and the current figures.
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Command, Option } from 'commander';
import { print, table } from '../src/cli/print.js';
import type { Problem } from '../src/protocol/problems-file.js';
import { Engine } from '../src/sandbox/engine.js';
import { parseSettings, readValues } from '../src/settings/load.js';
import { baselineRound } from './baseline.js';
import { commandRows } from './commands.js';
import { idle, type Measured, rounded } from './machine.js';
import { assayRounds } from './rounds.js';
import { soakRows } from './soak.js';
import { HUMANEVAL_FILE, SCALES, WORKLOADS } from './workloads.js';
import { yearRows } from './year.js';

const { suite, only, json } = new Command('npm run bench --')
  .addOption(
    new Option('--suite <name>', 'what to measure')
      .choices(['speed', 'cold', 'all-cases', 'scale', 'commands', 'year', 'soak'])
      .default('speed'),
  )
  .addOption(new Option('--only <workloads...>', 'these workloads alone').choices(Object.keys(WORKLOADS)))
  .option('--json', 'print only JSON')
  .parse()
  .opts<{ suite: string; only?: string[]; json?: boolean }>();

const { ASSAY_TEST_IMAGE, ASSAY_TEST_RUST_IMAGE } = process.env;
const settings = parseSettings({
  DOCKER_IMAGE: ASSAY_TEST_IMAGE,
  RUST_DOCKER_IMAGE: ASSAY_TEST_RUST_IMAGE,
  ...readValues(undefined),
});
const env = {
  DOCKER_IMAGE: settings.DOCKER_IMAGE,
  RUST_DOCKER_IMAGE: settings.RUST_DOCKER_IMAGE,
  DOCKER_HOST: settings.DOCKER_HOST,
};
const engine = new Engine(settings, '');
const note = (text: string): void => void process.stderr.write(`${text}\n`);
const mean = (rounds: Measured[], key: 'seconds' | 'cpuSeconds'): number =>
  rounds.reduce((sum, round) => sum + round[key], 0) / rounds.length;

async function compare(workload: string, problems: Problem[], image: string): Promise<object> {
  // A validator runs for months, so the first round of a new process is played and not counted.
  const warmUp = problems.slice(0, 1).map((problem) => ({ ...problem, tests: problem.tests.slice(0, 1) }));
  // One short round says little on a shared host, so a workload with a single round is played three times.
  const repeats = suite === 'speed' && problems.length === 1 ? 3 : 1;
  const [, ...ours] = await assayRounds([...warmUp, ...Array<Problem[]>(repeats).fill(problems).flat()], {
    env: { ...env, REWARD_PARTIAL_CREDIT: String(suite === 'all-cases') },
    staged: suite !== 'cold',
  });
  const theirs: Measured[] = [];
  for (const problem of problems) theirs.push(await idle().then(() => baselineRound(problem, image)));
  if (ours.some(({ passed }, n) => !isDeepStrictEqual(passed, theirs[n % theirs.length]?.passed))) {
    throw new Error(`The verdicts differ on ${workload}.`);
  }
  const ratio = (key: 'seconds' | 'cpuSeconds'): number => rounded(mean(theirs, key) / mean(ours, key), 1);
  return {
    workload,
    programs: problems[0]?.programs.length,
    assay_s: rounded(mean(ours, 'seconds')),
    baseline_s: rounded(mean(theirs, 'seconds')),
    ratio: ratio('seconds'),
    cpu_ratio: ratio('cpuSeconds'),
    assay_cpu_s: rounded(mean(ours, 'cpuSeconds')),
    baseline_cpu_s: rounded(mean(theirs, 'cpuSeconds')),
  };
}

async function* measure(): AsyncGenerator<object> {
  if (suite === 'year') return yield* await yearRows();
  const images = {
    python: await engine.findImage(settings.DOCKER_IMAGE),
    rust: await engine.findImage(settings.RUST_DOCKER_IMAGE),
  };
  if (!images.python)
    throw new Error('Docker does not have DOCKER_IMAGE. Run `assay doctor --pull`, or build one with .ci/images.');
  if (suite === 'commands') return yield* await commandRows(env);
  if (suite === 'soak') return yield* await soakRows(env, engine);
  for (const [round, problem] of suite === 'scale' ? Object.entries(SCALES) : []) {
    const [played] = await assayRounds([problem()], { env, staged: true });
    if (!played?.passed.every(Boolean)) throw new Error(`A right program failed in: ${round}.`);
    const { seconds, totalSeconds, peakMegabytes, historyBytes } = played;
    yield {
      round,
      grading_s: rounded(seconds),
      deal_to_scores_s: rounded(totalSeconds),
      peak_mb: peakMegabytes,
      history_kb: Math.round(historyBytes / 1000),
    };
  }
  for (const [workload, load] of suite === 'scale' ? [] : Object.entries(WORKLOADS)) {
    if (only && !only.includes(workload)) continue;
    const image = images[workload === 'rust' ? 'rust' : 'python'];
    if (!image) note('Skipping rust: Docker does not have RUST_DOCKER_IMAGE.');
    else if (workload === 'humaneval' && !existsSync(HUMANEVAL_FILE))
      note('Skipping humaneval: ASSAY_TEST_DATA names no folder with humaneval.jsonl.');
    else yield await compare(workload, await load(), image);
  }
}

const rows: object[] = [];
for await (const row of measure()) {
  rows.push(row);
  note(Object.values(row).join('  '));
}
print(json ? JSON.stringify(rows) : table(Object.keys(rows[0] ?? {}), rows.map(Object.values)));
process.exit();
