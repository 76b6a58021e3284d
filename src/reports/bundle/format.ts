// A round bundle: all that is needed to derive one round's payments again, in one JSON file.
import { z } from 'zod';
import { decodeFile } from '../../protocol/decode.js';
import { MAX_SUBMISSIONS } from '../../protocol/messages.js';
import { UsageError } from '../../rules/errors.js';

export const FORMAT = { format: 'assay-round-bundle', version: 1 } as const;

const Strings = z.record(z.string(), z.string());
const forEachMiner = <T extends z.ZodRawShape>(shape: T): z.ZodArray<z.ZodObject<T>> =>
  z.array(z.object(shape)).max(MAX_SUBMISSIONS);

/** Members that are hashed or signed are kept as their exact text. */
const Bundle = z.object({
  format: z.literal(FORMAT.format, 'this is not a round bundle'),
  version: z.literal(FORMAT.version, 'this release cannot read that version; upgrade Assay'),
  round: z.int(),
  evidence: z.string(),
  evidence_signature: z.string(),
  policy: z.record(z.string(), z.unknown()),
  lease: z.string(),
  responses: forEachMiner({
    uid: z.int(),
    hotkey: z.string(),
    body: z.string(),
    headers: Strings,
    error: z.string(),
    latency_ms: z.number(),
  }),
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
  verdicts: forEachMiner({
    uid: z.int(),
    result: z.string(),
    /** One character for each case that ran. */
    marks: z.string().max(1000),
    /** Only where a grader was replaced in mid-round, and this verdict is not that of `implementation`. */
    graded_by: z.string().optional(),
  }),
  /** Null for an excused miner. */
  payments: forEachMiner({ uid: z.int(), payment: z.number().nullable() }),
  /** Why the verdicts count for no one, if they were revoked and not yet regraded. */
  revoked: z.string().nullable(),
  history: z.looseObject({ events: z.array(z.unknown()) }),
});
export type Bundle = z.output<typeof Bundle>;

export function parseBundle(bytes: Buffer, file: string): Bundle {
  const decoded = decodeFile(Bundle, bytes);
  if (!decoded.ok) throw new UsageError(`${file}: ${decoded.problem}`);
  return decoded.value;
}
