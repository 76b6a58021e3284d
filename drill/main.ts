// `npm run drill`: a seeded run of faults against real processes. docs/disputes.md says what it checks.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import fc from 'fast-check';
import { count } from '../src/cli/define.js';
import { print, report } from '../src/cli/print.js';
import { canStartDockerd } from './dockerd.js';
import { FAULTS, MOMENTS, type Planned, runDrill } from './run.js';

const RESUME_LIMIT_S = 15;

const options = new Command('npm run drill --')
  .option('--faults <n>', 'how many', count(10_000), 20)
  .option('--seed <n>', 'which faults, and in what order', count(2 ** 31), 1)
  .option('--json', 'print only JSON')
  .parse()
  .opts<{ faults: number; seed: number; json?: boolean }>();

const image = canStartDockerd ? (process.env.DOCKER_IMAGE ?? process.env.ASSAY_TEST_IMAGE) : undefined;
if (!image) process.stderr.write('Docker is left out: killing a daemon needs root, dockerd and DOCKER_IMAGE.\n');

/** Each fault in turn, at each moment in a shuffled turn, so that a long run has every pair and a short one every fault. */
function planOf({ faults: length, seed }: typeof options): Planned[] {
  const faults = FAULTS.filter((fault) => image ?? fault !== 'kill Docker');
  const shuffled = fc.sample(fc.shuffledSubarray(MOMENTS, { minLength: MOMENTS.length }), {
    seed,
    numRuns: faults.length,
    unbiased: true,
  });
  const jitters = fc.sample(fc.nat(1000), { seed, numRuns: length, unbiased: true });
  return jitters.map((jitter, n) => ({
    fault: faults[n % faults.length] ?? 'kill worker',
    moment: shuffled[n % faults.length]?.[Math.floor(n / faults.length) % MOMENTS.length] ?? 'random',
    jitter: jitter / 1000,
  }));
}

const [plan, dir] = [planOf(options), await mkdtemp(join(tmpdir(), 'assay-drill-'))];
const say = options.json ? () => {} : print;
const half = Math.ceil(plan.length / 2);
// Side by side: one validator with the embedded Temporal server, and one with a server that outlives it.
const settled = await Promise.allSettled(
  [plan.slice(0, half), plan.slice(half)].map((part, n) =>
    part.length > 0
      ? runDrill({ dir: join(dir, String(n)), plan: part, ownTemporal: n === 1, image, say })
      : { resumedS: [], rounds: 0, violations: [] },
  ),
);
const outcomes = settled.map((one) =>
  one.status === 'fulfilled' ? one.value : { resumedS: [], rounds: 0, violations: [String(one.reason)] },
);
const times = outcomes.flatMap(({ resumedS }) => resumedS).sort((a, b) => a - b);
const slow = times.filter((seconds) => seconds > RESUME_LIMIT_S);
const result = {
  faults: times.length,
  rounds: outcomes.reduce((total, { rounds }) => total + rounds, 0),
  median_resume_s: times[Math.floor(times.length / 2)],
  worst_resume_s: times.at(-1),
  slow_resumes: slow.length,
  violations: [
    ...outcomes.flatMap(({ violations }) => violations),
    ...slow.map((seconds) => `Work took ${seconds.toFixed(1)} s to resume, and the limit is ${RESUME_LIMIT_S}.`),
  ],
};
report(options, result, ({ faults, rounds, median_resume_s, worst_resume_s, violations }) =>
  [
    `${faults} faults over ${rounds} scored rounds. Work resumed in ${median_resume_s?.toFixed(1)} s at the median, and ${worst_resume_s?.toFixed(1)} s at worst.`,
    ...(violations.length > 0
      ? [...violations, `The ledgers and logs are in ${dir}.`]
      : ['Nothing was lost, doubled, misjudged or left behind.']),
  ].join('\n'),
);
if (result.violations.length === 0) await rm(dir, { recursive: true });
process.exit(result.violations.length > 0 ? 1 : 0);
