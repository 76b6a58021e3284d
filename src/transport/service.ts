// The problem service's four calls. It is untrusted: whatever it answers becomes a value with a named outcome.
import type { z } from 'zod';
import { type Decoded, decodeMessage } from '../protocol/decode.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { type Feedback, FeedbackReply, languageOf, Lease, Receipt, Reveal } from '../protocol/messages.js';
import { feedbackBody, leaseBody, revealBody } from '../protocol/requests.js';
import type { Outcome } from '../rules/outcomes.js';
import { printable } from '../rules/text.js';
import {
  call,
  describeReply,
  type Reply,
  retryAfterS,
  send,
  type ServiceSettings,
  serviceUrl,
  type Step,
  type Transient,
} from './service-http.js';

export interface Failure {
  outcome: Outcome;
  /** One printable line, which may quote the service. */
  reason: string;
}

/** A valid reply, with its exact bytes. */
export interface Accepted<T> {
  value: T;
  body: Buffer;
}

export const isTransient = ({ outcome }: Failure): boolean => outcome === 'unavailable' || outcome === 'unreachable';

const LEASE_REFUSALS: Record<number, Outcome> = {
  204: 'empty',
  429: 'paced',
  401: 'unauthorised',
  403: 'unauthorised',
};

function decode<S extends z.ZodType>(schema: S, reply: Reply): Decoded<z.output<S>> & { body: Buffer } {
  return typeof reply.body === 'string'
    ? { ok: false, problem: describeReply(reply), body: Buffer.alloc(0) }
    : { ...decodeMessage(schema, reply.body), body: reply.body };
}

export class ProblemService {
  constructor(
    private readonly settings: ServiceSettings,
    private readonly hotkey: Hotkey,
  ) {
    serviceUrl(settings);
  }

  async lease(
    requestId: string,
    signal?: AbortSignal,
  ): Promise<(Accepted<Lease> | Failure) & { retryAfterS?: number }> {
    const reply = await this.call('lease', leaseBody(requestId), signal);
    if ('outcome' in reply) return reply;
    const pacing = { retryAfterS: retryAfterS(reply.headers['retry-after']) };
    if (reply.status !== 200) {
      return { outcome: LEASE_REFUSALS[reply.status] ?? 'lease_rejected', reason: describeReply(reply), ...pacing };
    }
    const lease = decode(Lease, reply);
    return { ...(lease.ok ? lease : { outcome: 'lease_malformed', reason: lease.problem }), ...pacing };
  }

  /** `body` is the frozen response set, which holds `count` submissions. */
  async commit(body: Buffer, count: number, signal?: AbortSignal): Promise<Accepted<Receipt> | Failure> {
    const reply = await this.call('commit', body, signal);
    if ('outcome' in reply) return reply;
    const receipt = decode(Receipt, reply);
    if (!receipt.ok && reply.status === 200)
      return { outcome: 'protocol_error', reason: `receipt: ${receipt.problem}` };
    if (!receipt.ok || !receipt.value.accepted) {
      // A receipt is quoted by its detail alone, since the rest may hold a token.
      const stated = receipt.ok ? `HTTP ${reply.status}: ${printable(receipt.value.detail)}` : describeReply(reply);
      return { outcome: 'commit_rejected', reason: `${stated} (${count} submissions, ${body.length} bytes)` };
    }
    const { commit_token, num_submissions } = receipt.value;
    if (!commit_token) return { outcome: 'protocol_error', reason: 'the receipt has no commit token' };
    if (num_submissions === count) return receipt;
    return { outcome: 'protocol_error', reason: `the receipt counts ${num_submissions} submissions, not ${count}` };
  }

  async reveal(lease: Lease, token: string, signal?: AbortSignal): Promise<Accepted<Reveal> | Failure> {
    const reply = await this.call('reveal', revealBody(lease.challenge_id, token), signal);
    // Error pages often echo the request.
    const redact = (reason: string): string => reason.replaceAll(printable(token), '<token>');
    if ('outcome' in reply) return { ...reply, reason: redact(reply.reason) };
    if (reply.status !== 200) {
      // Under any other success status the body may well be the hidden cases.
      const reason = reply.status < 300 ? `HTTP ${reply.status}` : redact(describeReply(reply));
      return { outcome: 'reveal_rejected', reason };
    }
    const reveal = decode(Reveal, reply);
    const broken = (problem: string): Failure => ({ outcome: 'protocol_error', reason: `reveal: ${problem}` });
    if (!reveal.ok) return broken(reveal.problem);
    if (reveal.value.challenge_id !== lease.challenge_id) return broken('it names another challenge');
    if (languageOf(reveal.value) !== languageOf(lease)) return broken('it names another language');
    return reveal.value.tests.length > 0 ? reveal : broken('it has no cases');
  }

  /** Resolves to why the feedback was not taken, or undefined if it was. */
  async feedback(feedback: Feedback, signal?: AbortSignal): Promise<string | undefined> {
    const reply = await this.call('feedback', feedbackBody(feedback), signal);
    if ('outcome' in reply) return reply.reason;
    const answer = decode(FeedbackReply, reply);
    return reply.status === 200 && answer.ok && answer.value.accepted ? undefined : describeReply(reply);
  }

  private call(step: Step, body: Buffer, signal?: AbortSignal): Promise<Reply | Transient> {
    return call(this.settings, step, body, { hotkey: this.hotkey, signal });
  }
}

const KNOCK_LIMIT_MS = 5000;

export interface Knock {
  /** A sound service answers 401. */
  status: number;
  /** How far the service's clock is ahead of ours, to half a second; undefined if it sent no date. */
  skewMs: number | undefined;
}

/** Sends an unsigned lease request, which spends no problem. Throws if nothing answers. */
export async function knock(settings: ServiceSettings, signal?: AbortSignal): Promise<Knock> {
  const { status, headers } = await send(settings, 'lease', Buffer.from('{}'), { signal, limitMs: KNOCK_LIMIT_MS });
  // A date is cut to whole seconds.
  const skewMs = Date.parse(String(headers.date)) + 500 - Date.now();
  return { status, skewMs: Number.isNaN(skewMs) ? undefined : skewMs };
}
