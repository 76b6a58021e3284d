import progress from 'cli-progress';
import { type Problem, readProblems } from '../protocol/problems-file.js';
import { plural } from '../reports/format.js';
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { summarise, type Verdict } from '../rules/verdict.js';
import { openGrader } from '../verifiers/builtin/by-hand.js';
import type { Grader } from '../verifiers/builtin/grader.js';
import { BUILTINS } from '../verifiers/builtin/index.js';
import { type CommonOptions, contextOf } from './context.js';
import { print, table } from './print.js';

interface Graded {
  problem: Problem;
  name: string;
  verdict: Verdict;
}

export async function grade(file: string, options: CommonOptions & { allCases?: boolean }): Promise<void> {
  const { settings } = contextOf(options);
  const problems = await readProblems(file);
  for (const { problem_id, language, entrypoint, tests } of problems) {
    const unsound = BUILTINS[language].checkCases(entrypoint, tests);
    if (unsound) throw new UsageError(`${file}, problem ${printable(problem_id)}: ${unsound}`);
  }

  const graders = new Map<string, Grader>();
  const bar = new progress.SingleBar(
    { clearOnComplete: true, format: '{bar} {value}/{total} programs' },
    progress.Presets.shades_classic,
  );
  try {
    for (const language of new Set(problems.map((problem) => problem.language))) {
      graders.set(language, await openGrader(language, settings));
    }
    const programs = problems.flatMap((problem) => problem.programs.map((program) => ({ ...program, problem })));
    bar.start(programs.length, 0);
    const graded = await Promise.all(
      programs.map(async ({ problem, name, code }): Promise<Graded> => {
        const verdict = await (graders.get(problem.language) as Grader).grade(code, problem, options);
        bar.increment();
        return { problem, name, verdict };
      }),
    );
    bar.stop();
    if (options.json) graded.map(jsonLine).forEach((line) => print(line));
    else print(render(graded));
    // A failing program is an answer. A failing sandbox is not.
    if (graded.some(({ verdict }) => summarise(verdict).result === 'error')) await refuseBroken([...graders.values()]);
  } finally {
    await Promise.all([...graders.values()].map((grader) => grader.close()));
  }
}

async function refuseBroken(graders: Grader[]): Promise<void> {
  const problem = (await Promise.all(graders.map((grader) => grader.probe()))).find(Boolean);
  if (problem) throw new Error(`The sandbox broke while grading: ${problem}`);
}

function jsonLine({ problem, name, verdict }: Graded): string {
  const { result, reason, numPassed, numRun, numTests } = summarise(verdict);
  return JSON.stringify({
    problem_id: problem.problem_id,
    name,
    result,
    num_passed: numPassed,
    num_run: numRun,
    num_tests: numTests,
    reason,
  });
}

function render(graded: Graded[]): string {
  const rows = graded.map(({ problem, name, verdict }) => {
    const { result, reason, numPassed, numRun, numTests } = summarise(verdict);
    const failed = verdict.statuses.indexOf(reason) + 1;
    const failure = result === 'verified' ? '' : printable(`case ${failed}, ${reason}: ${verdict.detail ?? ''}`, 70);
    return [
      printable(problem.problem_id, 40),
      printable(name, 30),
      result,
      `${numPassed}/${numRun}/${numTests}`,
      failure,
    ];
  });
  const verified = rows.filter((row) => row[2] === 'verified').length;
  const head = ['problem', 'program', 'result', 'passed/run/cases', 'first failure'];
  return `${table(head, rows)}\n${verified} of ${plural(rows.length, 'program')} verified.`;
}
