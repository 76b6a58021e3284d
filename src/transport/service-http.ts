// One call to the problem service, with its quick retries. What a reply means is for `service.ts`.
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, type Dispatcher, request } from 'undici';
import { z } from 'zod';
import { decodeMessage } from '../protocol/decode.js';
import { sign } from '../protocol/epistula.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { codeOf, messageOf, UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Settings } from '../settings/schema.js';
import { type BodyFault, readBody, REQUEST_HEADERS } from './body.js';

const MAX_REPLY_BYTES = 2 ** 21;
const RETRY_AFTER_MS = [250, 500];
/** The service refuses an upload that takes longer. */
const MAX_UPLOAD_MS = 120_000;
const CENTURY_S = 100 * 365 * 86_400;

export type ServiceSettings = Pick<Settings, 'PROBLEM_SERVER_URL' | 'PROBLEM_SERVER_REQUEST_TIMEOUT_S'>;
export type Step = 'lease' | 'commit' | 'reveal' | 'feedback';

export interface Reply {
  status: number;
  body: Buffer | BodyFault;
  headers: Dispatcher.ResponseData['headers'];
}

/** No definite answer came, so the service may or may not have acted. */
export interface Transient {
  outcome: 'unavailable' | 'unreachable';
  reason: string;
  retryAfterS?: number | undefined;
}

export function serviceUrl({ PROBLEM_SERVER_URL }: ServiceSettings): string {
  if (PROBLEM_SERVER_URL) return PROBLEM_SERVER_URL.replace(/\/+$/, '');
  throw new UsageError('PROBLEM_SERVER_URL: is not set, and a validator takes challenges from nowhere else.');
}

/** Only ASCII digits count. Any number of them is obeyed, up to a century. */
export function retryAfterS(header: string | string[] | undefined): number | undefined {
  const digits = /^[ \t]*([0-9]+)[ \t]*$/.exec(String(header))?.[1];
  return digits === undefined ? undefined : Math.min(Number(digits), CENTURY_S);
}

const Stated = z.record(z.string(), z.unknown());

/** The status and the reason that the service gave, as one printable line. */
export function describeReply({ status, body }: Reply): string {
  if (typeof body === 'string') return `HTTP ${status}: the reply was ${BODY_FAULTS[body]}`;
  const fields = decodeMessage(Stated, body);
  const stated = ['detail', 'error', 'message']
    .map((key) => fields.ok && fields.value[key])
    .find((value): value is string => typeof value === 'string' && value.trim() !== '');
  const text = printable((stated ?? body.toString()).trim());
  return text ? `HTTP ${status}: ${text}` : `HTTP ${status}`;
}

const BODY_FAULTS: Record<BodyFault, string> = { too_large: 'over 2 MiB', bad_encoding: 'in an unreadable encoding' };

// A new connection for each call: they are minutes apart, and a stale one would cost an attempt.
const dispatcher = new Agent({ pipelining: 0 });

/** One attempt, unsigned if there is no hotkey. Redirects are not followed. */
export async function send(
  settings: ServiceSettings,
  step: Step,
  body: Buffer,
  { hotkey, signal, limitMs }: { hotkey?: Hotkey; signal?: AbortSignal | undefined; limitMs?: number },
): Promise<Reply> {
  const idleMs = Math.ceil(1000 * settings.PROBLEM_SERVER_REQUEST_TIMEOUT_S);
  // A reply that drips never goes idle, so the whole exchange has a limit too.
  const limit = new AbortController();
  const giveUp = (): void => limit.abort(signal?.reason ?? new Error('the exchange took too long'));
  const timer = setTimeout(giveUp, limitMs ?? MAX_UPLOAD_MS + 2 * idleMs);
  // Not `AbortSignal.any`, which leaves a trace on the long-lived signal for every call.
  signal?.addEventListener('abort', giveUp);
  try {
    signal?.throwIfAborted();
    const response = await request(`${serviceUrl(settings)}/v1/challenges/${step}`, {
      method: 'POST',
      headers: { ...REQUEST_HEADERS, ...(hotkey && sign(hotkey, body, '')) },
      body,
      dispatcher,
      headersTimeout: idleMs,
      bodyTimeout: idleMs,
      signal: limit.signal,
    });
    return { status: response.statusCode, headers: response.headers, body: await readBody(response, MAX_REPLY_BYTES) };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}

/** Up to three attempts, each with the same body and a new signature. */
export async function call(
  settings: ServiceSettings,
  step: Step,
  body: Buffer,
  options: { hotkey: Hotkey; signal?: AbortSignal | undefined },
): Promise<Reply | Transient> {
  for (let attempt = 0; ; attempt++) {
    let failure: Transient;
    try {
      const reply = await send(settings, step, body, options);
      if (reply.status !== 408 && reply.status !== 425 && reply.status < 500) return reply;
      const wait = retryAfterS(reply.headers['retry-after']);
      failure = { outcome: 'unavailable', reason: describeReply(reply), retryAfterS: wait };
    } catch (error) {
      options.signal?.throwIfAborted();
      failure = { outcome: 'unreachable', reason: printable(messageOf(error) || (codeOf(error) ?? 'no answer')) };
    }
    const pauseMs = RETRY_AFTER_MS[attempt];
    // Asking again at once would be the very lease that the service deferred.
    if (pauseMs === undefined || (step === 'lease' && failure.retryAfterS !== undefined)) return failure;
    await sleep(pauseMs, undefined, { signal: options.signal });
  }
}
