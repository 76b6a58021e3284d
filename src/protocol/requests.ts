// The bodies that a validator sends: compact, with every field present, in the order that peers write them.
import { rawCases } from './cases.js';
import { float, writeJson } from './exact-json.js';
import { requestId } from './hash.js';
import type { Feedback, Lease } from './messages.js';

const json = (value: unknown): Buffer => Buffer.from(writeJson(value));

export const leaseBody = (request_id: string): Buffer => json({ request_id });

export const revealBody = (challenge_id: string, commit_token: string): Buffer => json({ challenge_id, commit_token });

export function feedbackBody({ challenge_id, pass_rate, band, num_responses, dup_ratio, verdicts }: Feedback): Buffer {
  return json({
    challenge_id,
    pass_rate: float(pass_rate),
    band,
    num_responses,
    dup_ratio: float(dup_ratio),
    verdicts: verdicts?.length ? verdicts : undefined,
  });
}

/** Miners read strict JSON, so `NaN` and `Infinity` reach them as null. */
const finite = (text: string): string =>
  /NaN|Infinity/.test(text) ? text.replace(/\\.|"|-?Infinity|NaN/g, outsideStrings()) : text;

function outsideStrings(): (token: string) => string {
  let inString = false;
  return (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' ? token : 'null';
  };
}

/** Returns each miner's task in two parts. Only the id differs, so the large part is shared by all. */
export function taskBodies(lease: Lease, deadlineS: number): (requestId: string) => Buffer[] {
  const { language, statement, entrypoint, public_examples, prompt_variant } = lease;
  const rest = { language, statement, entrypoint, public_examples: rawCases(public_examples) };
  const shared = Buffer.from(finite(writeJson({ ...rest, deadline_s: float(deadlineS), prompt_variant })).slice(1));
  return (id) => [Buffer.from(`{"problem_id":${JSON.stringify(id)},`), shared];
}

/** One dealt miner's part of the response set. A failure has an empty body and no headers. */
export interface Committed {
  uid: number;
  hotkey: string;
  body: Buffer;
  headers: Record<string, string>;
  error: string;
  latency_ms: number;
}

export function commitBody(challengeId: string, committed: readonly Committed[]): Buffer {
  const submissions = committed.flatMap(({ uid, hotkey, body, headers, error, latency_ms }, index) => [
    Buffer.from(index > 0 ? ',' : ''),
    json({
      uid,
      hotkey,
      request_id: requestId(challengeId, uid, hotkey),
      response_body: body.toString(),
      response_headers: headers,
      error,
      latency_ms: float(latency_ms),
    }),
  ]);
  const opening = `{"challenge_id":${JSON.stringify(challengeId)},"submissions":[`;
  return Buffer.concat([Buffer.from(opening), ...submissions, Buffer.from(']}')]);
}
