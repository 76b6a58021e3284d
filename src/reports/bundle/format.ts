// A round bundle: all that is needed to derive one round's payments again, in one JSON file.
import { z } from 'zod';
import { MAX_SUBMISSIONS } from '../../protocol/messages.js';
import { messageOf, UsageError } from '../../rules/errors.js';
import { printable } from '../../rules/text.js';

export const FORMAT = { format: 'assay-round-bundle', version: 1 } as const;

const Strings = z.record(z.string(), z.string());

/** Members that are hashed or signed are kept as their exact text. */
const Bundle = z.object({
  format: z.literal(FORMAT.format, 'this is not a round bundle'),
  version: z.literal(FORMAT.version, 'this release cannot read that version; upgrade Assay'),
  round: z.int(),
  evidence: z.string(),
  evidence_signature: z.string(),
  policy: z.record(z.string(), z.unknown()),
  lease: z.string(),
  responses: z
    .array(
      z.object({
        uid: z.int(),
        hotkey: z.string(),
        body: z.string(),
        headers: Strings,
        error: z.string(),
        latency_ms: z.number(),
      }),
    )
    .max(MAX_SUBMISSIONS),
  receipt: z.string(),
  cases: z.string(),
  implementation: z.looseObject({
    id: z.string(),
    content_hash: z.string(),
    runtime: z.object({ kind: z.literal('container'), image_ref: z.string(), image_digest: z.string() }),
    entrypoint: z.array(z.string()),
    limits: z.object({
      vcpu: z.int(),
      memory_mb: z.int(),
      disk_mb: z.int(),
      timeout_seconds: z.int(),
      network: z.literal('none'),
    }),
  }),
  harness: Strings,
  /** `marks` has one character for each case that ran. */
  verdicts: z.array(z.object({ uid: z.int(), result: z.string(), marks: z.string().max(1000) })),
  /** Null for an excused miner. */
  payments: z.array(z.object({ uid: z.int(), payment: z.number().nullable() })),
  /** Why the verdicts count for no one, if they were revoked and not yet regraded. */
  revoked: z.string().nullable(),
  history: z.looseObject({ events: z.array(z.unknown()) }),
});
export type Bundle = z.output<typeof Bundle>;

export function parseBundle(bytes: Buffer, file: string): Bundle {
  let parsed: ReturnType<typeof Bundle.safeParse>;
  try {
    parsed = Bundle.safeParse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${printable(messageOf(error))}`);
  }
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new UsageError(`${file}: ${printable(`${issue?.path.join('.')}: ${issue?.message}`)}`);
}
