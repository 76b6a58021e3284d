// A problems file: one JSON object a line, each a problem with its cases and some candidate programs.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { messageOf, UsageError } from '../rules/errors.js';
import { CaseSchema, Entrypoint, FILE_LIMITS } from './cases.js';
import { decodeText } from './decode.js';
import { LANGUAGES } from './messages.js';

const Problem = z.object({
  problem_id: z.string().min(1),
  language: z.enum(LANGUAGES).default('python'),
  statement: z.string().default(''),
  entrypoint: Entrypoint,
  public_examples: z.array(CaseSchema).default([]),
  tests: z.array(CaseSchema).min(1),
  programs: z.array(
    z.object({
      name: z.string(),
      code: z.string(),
      passes: z.boolean().optional(),
      num_passed: z.int().optional(),
    }),
  ),
});
export type Problem = z.output<typeof Problem>;

export async function readProblems(path: string): Promise<Problem[]> {
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
  } catch (error) {
    throw new UsageError(`Cannot read ${path} as UTF-8 text: ${messageOf(error)}`);
  }
  const problems = text.split(/\r\n?|\n/).flatMap((line, index) => {
    if (!line.trim()) return [];
    const problem = decodeText(Problem, line, FILE_LIMITS);
    if (!problem.ok) throw new UsageError(`${path}, line ${index + 1}: ${problem.problem}`);
    return [problem.value];
  });
  if (problems.length === 0) throw new UsageError(`${path} holds no problem; it needs one JSON object a line.`);
  return problems;
}
