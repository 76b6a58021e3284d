// The messages of the lease, commit and reveal protocol, in both directions. An unknown field invalidates one.
import { z } from 'zod';
import { CaseSchema, Entrypoint } from './cases.js';

export const LANGUAGES = ['python', 'rust'] as const;
export type Language = (typeof LANGUAGES)[number];

export const MAX_SUBMISSIONS = 1024;
const MAX_ERROR_LENGTH = 4096;
const MAX_CASES = 1000;

/** Bounds count code points, as Python does. */
const text = (min: number, max: number): z.ZodString =>
  z
    .string()
    .refine(
      (value) => value.length >= min && (value.length <= max || (value.length <= 2 * max && [...value].length <= max)),
      `must have ${min} to ${max} characters`,
    );

// Peers read typed fields leniently: "3" is a number and "true" is a boolean.
const numeric = (schema: z.ZodNumber): z.ZodType<number> =>
  z.preprocess((value) => (typeof value === 'string' && /^\s*[+-]?[\d.]/.test(value) ? Number(value) : value), schema);
const flag = z.union([z.boolean(), z.stringbool(), z.literal([0, 1]).transform(Boolean)]);
const integer = (min: number, max = Number.MAX_SAFE_INTEGER): z.ZodType<number> => numeric(z.int().min(min).max(max));
const nonNegative = numeric(z.number().min(0));
const fraction = numeric(z.number().min(0).max(1));
const deadlineS = numeric(z.number().positive().max(3600));

const challengeId = text(1, 128);
const cases = z.array(CaseSchema).max(MAX_CASES).default([]);
/** Absent in releases before Rust, which also refuse it as unknown. */
const language = z.enum(LANGUAGES).optional();
const task = {
  problem_id: text(1, 256),
  language,
  statement: text(1, 500_000),
  entrypoint: Entrypoint,
  public_examples: cases,
  prompt_variant: integer(0, 2_147_483_647).default(0),
};

export const LeaseRequest = z.strictObject({ request_id: text(1, 128) });

export const Lease = z.strictObject({
  challenge_id: challengeId,
  ...task,
  deadline_s: deadlineS.default(300),
  commit_min_responses: integer(1, MAX_SUBMISSIONS).default(1),
  commit_min_signed_responses: integer(1, MAX_SUBMISSIONS).default(1),
  created_at: nonNegative.default(0),
  expires_at: nonNegative.default(0),
});
export type Lease = z.output<typeof Lease>;

export const TaskRequest = z.strictObject({ ...task, deadline_s: deadlineS.default(60) });
export type TaskRequest = z.output<typeof TaskRequest>;

export const TaskResponse = z.strictObject({
  problem_id: text(1, 256),
  code: z.string(),
  raw_response: z.string().default(''),
});
export type TaskResponse = z.output<typeof TaskResponse>;

export const Submission = z.strictObject({
  uid: integer(0),
  hotkey: text(1, 256),
  request_id: text(1, 256),
  response_body: z.string(),
  response_headers: z
    .record(z.string(), z.string())
    .refine((headers) => Object.keys(headers).length <= 32, 'must have at most 32 pairs'),
  error: text(0, MAX_ERROR_LENGTH),
  latency_ms: nonNegative,
});
export type Submission = z.output<typeof Submission>;

export const CommitRequest = z.strictObject({
  challenge_id: challengeId,
  submissions: z.array(Submission).max(MAX_SUBMISSIONS),
});
export type CommitRequest = z.output<typeof CommitRequest>;

export const Receipt = z.strictObject({
  accepted: flag.default(false),
  commit_token: text(0, 128).default(''),
  num_submissions: integer(0, MAX_SUBMISSIONS).default(0),
  detail: text(0, 4096).default(''),
});
export type Receipt = z.output<typeof Receipt>;

export const RevealRequest = z.strictObject({ challenge_id: challengeId, commit_token: text(1, 128) });

export const Reveal = z.strictObject({ challenge_id: challengeId, language, tests: cases });
export type Reveal = z.output<typeof Reveal>;

export const Feedback = z.strictObject({
  challenge_id: challengeId,
  pass_rate: fraction,
  band: z.enum(['unknown', 'easy', 'hard', 'in_band']),
  num_responses: integer(0),
  dup_ratio: fraction,
  verdicts: z
    .array(z.strictObject({ uid: integer(0), hotkey: text(1, 256), passed: flag }))
    .max(MAX_SUBMISSIONS)
    .optional(),
});
export type Feedback = z.output<typeof Feedback>;

export const FeedbackReply = z.object({ accepted: z.unknown().transform(Boolean) });

/** A message that names no language is about Python. */
export function languageOf(message: { language?: Language | undefined }): Language {
  return message.language ?? 'python';
}
