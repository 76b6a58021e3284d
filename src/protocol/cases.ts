import { z } from 'zod';
import { type Decoded, decodeText } from './decode.js';
import { RawJson, writeJson } from './exact-json.js';

/** Each member is its original JSON text. */
export interface Case {
  args: string;
  kwargs: string;
  expected: string;
}

const raw = (fallback: string, opening = '', kind = ''): z.ZodType<string> =>
  z
    .instanceof(RawJson)
    .transform(({ text }) => text)
    .refine((text) => text.startsWith(opening), `must be ${kind}`)
    .default(fallback);

/** Unknown keys in a case are dropped. */
export const CaseSchema: z.ZodType<Case> = z.object({
  args: raw('[]', '[', 'a list'),
  kwargs: raw('{}', '{', 'an object'),
  expected: raw('null'),
});

/** Cases as `writeJson` takes them. */
export function rawCases(cases: readonly Case[]): Record<keyof Case, RawJson>[] {
  return cases.map((c) => ({
    args: new RawJson(c.args),
    kwargs: new RawJson(c.kwargs),
    expected: new RawJson(c.expected),
  }));
}

/** All that a grader needs besides the program. */
export interface Suite {
  entrypoint: string;
  tests: Case[];
}

export const Entrypoint = z.string().regex(/^[A-Za-z_][A-Za-z0-9_]{0,255}$/, 'must be an identifier');

/** Cases in a file may nest deeper than the wire allows. */
export const FILE_LIMITS = { maxDepth: 1000, maxIntegerDigits: 100_000 } as const;

const SuiteSchema = z.object({ entrypoint: Entrypoint, tests: z.array(CaseSchema).min(1) });

export function writeSuite({ entrypoint, tests }: Suite): string {
  return writeJson({ entrypoint, tests: rawCases(tests) });
}

export const decodeSuite = (text: string): Decoded<Suite> => decodeText(SuiteSchema, text, FILE_LIMITS);

export function readSuite(text: string): Suite {
  const suite = decodeSuite(text);
  if (!suite.ok) throw new Error(`Unreadable cases: ${suite.problem}`);
  return suite.value;
}
