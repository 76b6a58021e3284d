// The local problem service's memory and rules: what it has leased, and every check that comes before a reveal.
import { randomBytes } from 'node:crypto';
import { rawCases } from '../protocol/cases.js';
import { decodeMessage } from '../protocol/decode.js';
import { epistulaHeaders, isAuthentic } from '../protocol/epistula.js';
import { float } from '../protocol/exact-json.js';
import { requestId, sha256 } from '../protocol/hash.js';
import { type CommitRequest, type Submission, TaskResponse } from '../protocol/messages.js';
import type { Problem } from '../protocol/problems-file.js';

export interface Terms {
  deadlineS: number;
  lifetimeS: number;
  quorum: number;
  /** The least time between two leases of one validator. */
  paceMs: number;
  /** False plays the release before Rust, whose messages have no `language`. */
  namesLanguage: boolean;
}

export const TERMS: Terms = { deadlineS: 30, lifetimeS: 900, quorum: 1, paceMs: 1000, namesLanguage: true };

export type Answer = [status: number, body: object | null, headers?: Record<string, string>];

interface Challenge {
  id: string;
  owner: string;
  problem: Problem;
  lease: object;
  quorum: number;
  expiresAt: number;
  commit?: { hash: string; token: string };
  revealed?: boolean;
}

const refusal = (status: number, detail: string): Answer => [status, { detail }];

export class Challenges {
  readonly stats = { leased: 0, committed: 0, revealed: 0, conflicting_commits: 0 };
  readonly #byRequest = new Map<string, Challenge>();
  readonly #byId = new Map<string, Challenge>();
  readonly #leasedAt = new Map<string, number>();

  constructor(
    private readonly problems: readonly Problem[],
    readonly terms: Terms,
    private readonly hotkeyAt: (uid: number) => string | undefined,
  ) {}

  lease(owner: string, request: string): Answer {
    const now = Date.now();
    this.#forgetExpired(now);
    const known = this.#byRequest.get(`${owner} ${request}`);
    if (known) return [200, known.lease];
    const { deadlineS, lifetimeS, quorum, paceMs } = this.terms;
    const waitMs = (this.#leasedAt.get(owner) ?? -Infinity) + paceMs - now;
    if (waitMs > 0)
      return [429, { detail: 'too soon after the last lease' }, { 'Retry-After': String(Math.ceil(waitMs / 1000)) }];
    const index = this.stats.leased % this.problems.length;
    const problem = this.problems[index];
    if (!problem) return [204, null];

    const [id, expiresAt] = [randomBytes(8).toString('hex'), now + 1000 * lifetimeS];
    const lease = {
      challenge_id: id,
      problem_id: problem.problem_id,
      language: this.#languageOf(problem),
      statement: problem.statement || `Implement ${problem.entrypoint}.`,
      entrypoint: problem.entrypoint,
      public_examples: rawCases(problem.public_examples),
      prompt_variant: index,
      deadline_s: float(deadlineS),
      commit_min_responses: quorum,
      commit_min_signed_responses: 1,
      created_at: float(now / 1000),
      expires_at: float(expiresAt / 1000),
    };
    const challenge = { id, owner, problem, lease, quorum, expiresAt };
    this.#byRequest.set(`${owner} ${request}`, challenge);
    this.#byId.set(id, challenge);
    this.#leasedAt.set(owner, now);
    this.stats.leased++;
    return [200, lease];
  }

  commit(owner: string, { challenge_id, submissions }: CommitRequest, body: Buffer): Answer {
    const challenge = this.#open(owner, challenge_id);
    if (Array.isArray(challenge)) return challenge;
    const hash = sha256(body);
    if (challenge.commit && challenge.commit.hash !== hash) {
      this.stats.conflicting_commits++;
      return refusal(409, 'another response set is already committed');
    }
    if (!challenge.commit) {
      const flaw = this.#flawIn(challenge, submissions);
      if (flaw) return refusal(422, flaw);
      challenge.commit = { hash, token: randomBytes(24).toString('hex') };
      this.stats.committed++;
    }
    return [
      200,
      { accepted: true, commit_token: challenge.commit.token, num_submissions: submissions.length, detail: '' },
    ];
  }

  reveal(owner: string, challenge_id: string, token: string): Answer {
    const challenge = this.#open(owner, challenge_id);
    if (Array.isArray(challenge)) return challenge;
    if (challenge.commit?.token !== token) return refusal(403, 'the commit token is not valid');
    if (!challenge.revealed) this.stats.revealed++;
    challenge.revealed = true;
    return [
      200,
      { challenge_id, language: this.#languageOf(challenge.problem), tests: rawCases(challenge.problem.tests) },
    ];
  }

  #languageOf({ language }: Problem): string | undefined {
    return this.terms.namesLanguage ? language : undefined;
  }

  #open(owner: string, id: string): Challenge | Answer {
    const challenge = this.#byId.get(id);
    if (challenge?.owner !== owner) return refusal(404, 'this validator has no such challenge');
    return Date.now() > challenge.expiresAt ? refusal(410, 'the challenge has expired') : challenge;
  }

  #flawIn({ id, owner, quorum }: Challenge, submissions: Submission[]): string | undefined {
    if (new Set(submissions.map(({ uid }) => uid)).size < submissions.length) return 'a uid appears twice';
    for (const { uid, hotkey, request_id, error, response_body, response_headers } of submissions) {
      if (this.hotkeyAt(uid) !== hotkey) return `uid ${uid} is not registered to that hotkey`;
      if (request_id !== requestId(id, uid, hotkey)) return `uid ${uid} has the wrong request id`;
      if (error) continue;
      const [body, given] = [Buffer.from(response_body), new Headers(response_headers)];
      if (
        !isAuthentic(
          epistulaHeaders((name) => given.get(name)),
          body,
          owner,
          hotkey,
        )
      )
        return `the signature of uid ${uid} is not valid`;
      const response = decodeMessage(TaskResponse, body);
      if (!response.ok || response.value.problem_id !== request_id) return `uid ${uid} answered another request`;
    }
    if (submissions.length < quorum) return `it needs ${quorum} responses`;
    return submissions.some(({ error }) => !error) ? undefined : 'it needs 1 signed response';
  }

  #forgetExpired(now: number): void {
    for (const [key, { id, expiresAt }] of this.#byRequest) {
      if (now < expiresAt + 60_000) return;
      this.#byRequest.delete(key);
      this.#byId.delete(id);
    }
  }
}
