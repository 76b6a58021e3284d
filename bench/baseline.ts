// The reference's method: nothing starts before the reveal, then one `docker run` and one `docker rm` for each program.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { RawJson, writeJson } from '../src/protocol/exact-json.js';
import type { Problem } from '../src/protocol/problems-file.js';
import { BUILTINS } from '../src/verifiers/builtin/index.js';
import { cpuSeconds, type Measured } from './machine.js';

const DEADLINE_S = 5;
const RUNNER = readFileSync(new URL('baseline_runner.py', import.meta.url), 'utf8');
const LOADER = 'import sys; exec(sys.stdin.read(int(sys.stdin.readline())))';
const CONFINED =
  '--network none --cpus 1.0 --pids-limit 128 --cap-drop ALL --security-opt no-new-privileges --user 65534:65534 ' +
  '--read-only --workdir /tmp --env PYTHONDONTWRITEBYTECODE=1';
const LIMITS = {
  python: '--memory 256m --memory-swap 256m --tmpfs /tmp:size=64m,mode=1777',
  rust: '--memory 2g --memory-swap 2g --tmpfs /tmp:exec,size=256m,mode=1777',
};

const run = promisify(execFile);

async function passes({ language, entrypoint, tests }: Problem, code: string, image: string): Promise<boolean> {
  const [name, marker] = [`baseline-${randomBytes(8).toString('hex')}`, randomBytes(16).toString('hex')];
  const budgetS = DEADLINE_S * tests.length + Math.min(60, 5 + 0.025 * tests.length) + (language === 'rust' ? 60 : 0);
  const command = ['timeout', '-k', '0.25', String(budgetS), 'python3', '-I', '-S', '-c', LOADER];
  const running = run(
    'docker',
    ['run', '-i', '--name', name, ...`${CONFINED} ${LIMITS[language]}`.split(' '), image, ...command],
    { maxBuffer: 2 ** 23 },
  );
  const cases = tests.map(({ args, kwargs }) => [new RawJson(args), new RawJson(kwargs)]);
  running.child.stdin?.end(
    `${RUNNER.length}\n${RUNNER}${writeJson({ language, code, entrypoint, cases, deadline_s: DEADLINE_S, marker })}`,
  );
  const { stdout } = await running.finally(() => run('docker', ['rm', '-f', name]));
  const results = JSON.parse(stdout.split(marker)[1] ?? '') as (string | null)[];
  const judged = tests.map(
    (test, n) => typeof results[n] === 'string' && BUILTINS[language].judge(Buffer.from(results[n]), test) === 'passed',
  );
  return judged.every(Boolean);
}

export async function baselineRound(problem: Problem, image: string): Promise<Measured> {
  // The reference's thread pool allows this many, and it is no faster with more.
  const threads = pLimit(Math.min(16, availableParallelism() + 4));
  const [startedAt, cpuBefore] = [performance.now(), cpuSeconds()];
  const passed = await Promise.all(problem.programs.map(({ code }) => threads(() => passes(problem, code, image))));
  return { seconds: (performance.now() - startedAt) / 1000, cpuSeconds: cpuSeconds() - cpuBefore, passed };
}
