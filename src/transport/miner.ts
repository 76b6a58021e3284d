// One signed call to one miner. Whatever the miner does, the result is a value.
import { Readable } from 'node:stream';
import { Client } from 'undici';
import { decodeMessage } from '../protocol/decode.js';
import { type EpistulaHeaders, epistulaHeaders, isAuthentic, isFresh, sign, skewMs } from '../protocol/epistula.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { TaskResponse } from '../protocol/messages.js';
import { codeOf, messageOf } from '../rules/errors.js';
import type { Fault } from '../rules/outcomes.js';
import { printable } from '../rules/text.js';
import { type BodyFault, readBody, REQUEST_HEADERS } from './body.js';

/** A signature is fresh for 8 s, so a body that leaves later than this could arrive stale. */
const SEND_LIMIT_MS = 6000;
const MAX_ERROR_BODY_BYTES = 512;
/** Errors that only our own host can cause. */
const LOCAL_RESOURCES = ['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM'];

export interface MinerCall {
  from: Hotkey;
  endpoint: string;
  hotkey: string;
  requestId: string;
  body: Buffer[];
  /** The whole exchange is cut off after this. */
  limitMs: number;
  maxBytes: number;
  /** Called once the body has left. */
  onSent(): void;
  signal: AbortSignal;
}

export interface Failed {
  fault: Fault;
  /** The text that is committed. It is printable and short. */
  error: string;
}

export type Answer = { body: Buffer; headers: EpistulaHeaders; code: string } | Failed;

export interface Exchange {
  answer: Answer;
  /** From signing until the response was verified. */
  latencyMs: number;
  outOfResources: boolean;
}

export const PAST_DEADLINE: Failed = { fault: 'deadline', error: '<miner total response deadline exceeded>' };
const NOT_SENT: Failed = {
  fault: 'send_timeout',
  error: '<request body did not reach transport before signature deadline>',
};
const BODY_ERRORS: Record<BodyFault, string> = {
  too_large: '<miner response exceeds byte limit>',
  bad_encoding: '<dispatch error: unreadable content encoding>',
};

/** Signs as it sends, and rejects only when `signal` aborts. */
export async function callMiner(call: MinerCall): Promise<Exchange> {
  const startedAt = performance.now();
  // Node's own header and body timeouts are 300 s, which would cut the deadline short.
  const client = new Client(call.endpoint, { headersTimeout: 0, bodyTimeout: 0 });
  let cutOff: Failed | undefined;
  const hangUp = (why?: Failed): void => {
    cutOff ??= why;
    void client.destroy();
  };
  const stop = (): void => hangUp();
  const deadline = setTimeout(hangUp, call.limitMs, PAST_DEADLINE);
  const sendLimit = setTimeout(hangUp, SEND_LIMIT_MS, NOT_SENT);
  call.signal.addEventListener('abort', stop);
  const measured = (answer: Answer, outOfResources = false): Exchange => {
    return { answer, latencyMs: performance.now() - startedAt, outOfResources };
  };
  try {
    call.signal.throwIfAborted();
    const onSent = (): void => {
      clearTimeout(sendLimit);
      call.onSent();
    };
    return measured(await exchange(client, { ...call, onSent }));
  } catch (error) {
    call.signal.throwIfAborted();
    const broken: Failed = { fault: 'connection', error: `<dispatch error: ${printable(messageOf(error))}>` };
    return measured(cutOff ?? broken, LOCAL_RESOURCES.includes(codeOf(error) ?? ''));
  } finally {
    clearTimeout(deadline);
    clearTimeout(sendLimit);
    call.signal.removeEventListener('abort', stop);
    hangUp();
  }
}

async function exchange(client: Client, call: MinerCall): Promise<Answer> {
  const signedAt = performance.now();
  const length = call.body.reduce((total, part) => total + part.length, 0);
  const response = await client.request({
    method: 'POST',
    path: '/solve',
    headers: { ...REQUEST_HEADERS, 'Content-Length': String(length), ...sign(call.from, call.body, call.hotkey) },
    body: Readable.from(call.body).on('end', call.onSent),
  });

  if (response.statusCode !== 200) {
    const said = await readBody(response, MAX_ERROR_BODY_BYTES);
    const text = typeof said === 'string' ? '<oversized error response>' : printable(said.toString());
    const age = ((performance.now() - signedAt) / 1000).toFixed(3);
    const hint = response.statusCode === 401 ? ` (rejected ${age}s after signing)` : '';
    return { fault: 'http_status', error: `HTTP ${response.statusCode}: ${text}${hint}` };
  }
  const body = await readBody(response, call.maxBytes);
  if (typeof body === 'string') return { fault: body, error: BODY_ERRORS[body] };
  return check(
    call,
    body,
    epistulaHeaders((name) => response.headers[name]),
  );
}

function check(call: MinerCall, body: Buffer, headers: EpistulaHeaders): Answer {
  const arrivedAt = Date.now();
  if (!isAuthentic(headers, body, call.from.address, call.hotkey)) {
    return { fault: 'unauthenticated', error: '<invalid or unauthenticated miner response>' };
  }
  if (!isFresh(headers, arrivedAt)) {
    const skew = skewMs(headers, arrivedAt) / 1000;
    const direction = skew > 0 ? 'ahead of' : 'behind';
    return { fault: 'clock_skew', error: `<miner timestamp is ${Math.abs(skew).toFixed(1)}s ${direction} ours>` };
  }
  const response = decodeMessage(TaskResponse, body);
  if (!response.ok) return { fault: 'invalid_body', error: `<dispatch error: ${response.problem}>` };
  if (response.value.problem_id !== call.requestId) {
    return { fault: 'wrong_request_id', error: '<miner response request-id mismatch>' };
  }
  return { body, headers, code: response.value.code };
}
