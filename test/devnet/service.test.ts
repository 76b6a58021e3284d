import { expect, test } from '@jest/globals';
import { type Answer, Challenges, TERMS } from '../../src/devnet/challenges.js';
import { sign } from '../../src/protocol/epistula.js';
import { requestId } from '../../src/protocol/hash.js';
import { hotkeyNamed } from '../support/rounds.js';
import { DOUBLING } from '../support/world.js';

const [owner, miners] = [hotkeyNamed('owner').address, [hotkeyNamed('0'), hotkeyNamed('1')]];
const bodyOf = (answer: Answer) => answer[1] as any;

function leased(terms = {}) {
  const service = new Challenges(
    [DOUBLING],
    { ...TERMS, quorum: 2, paceMs: 60_000, ...terms },
    (uid) => miners[uid]?.address,
  );
  const { challenge_id } = bodyOf(service.lease(owner, 'first'));
  const submissions = miners.map((miner, uid) => {
    const request_id = requestId(challenge_id, uid, miner.address);
    const response_body = JSON.stringify({ problem_id: request_id, code: '' });
    return {
      uid,
      hotkey: miner.address,
      request_id,
      response_body,
      response_headers: sign(miner, Buffer.from(response_body), owner),
      error: '',
      latency_ms: 1,
    };
  });
  const commit = (set: any[], by = owner) =>
    service.commit(by, { challenge_id, submissions: set }, Buffer.from(JSON.stringify(set)));
  return { service, challenge_id, submissions, commit };
}

test('a lease is idempotent, hides the cases, and a paced one consumes no problem', () => {
  const { service, challenge_id } = leased();
  expect(bodyOf(service.lease(owner, 'first'))).toMatchObject({ challenge_id });
  expect(bodyOf(service.lease(owner, 'first'))).not.toHaveProperty('tests');
  expect(service.lease(owner, 'second')).toEqual([
    429,
    expect.anything(),
    { 'Retry-After': expect.stringMatching(/^\d+$/) },
  ]);
  expect(service.stats.leased).toBe(1);
});

test('ownership, expiry, registration, signatures, request ids, uniqueness and both minimums are checked', () => {
  const { submissions, commit } = leased();
  const [a, b] = submissions;
  const refusals = [
    commit(submissions, 'another validator'),
    leased({ lifetimeS: -1 }).commit([]),
    commit([a, { ...b, hotkey: owner }]),
    commit([a, { ...b, response_body: `${b!.response_body} ` }]),
    commit([a, { ...b, request_id: a!.request_id }]),
    commit([a, a]),
    commit([a]),
    commit(submissions.map((one) => ({ ...one, error: 'silent' }))),
  ];
  expect(refusals.map((answer) => bodyOf(answer).detail)).toEqual(
    [
      'no such challenge',
      'expired',
      'not registered',
      'signature',
      'request id',
      'twice',
      '2 responses',
      '1 signed',
    ].map((words) => expect.stringContaining(words)),
  );
});

test('only the token of the one committed set reveals the cases', () => {
  const { service, challenge_id, submissions, commit } = leased();
  expect(service.reveal(owner, challenge_id, 'guess')[0]).toBe(403);
  const receipt = commit(submissions);
  expect([commit(submissions), commit(submissions.toReversed())[0]]).toEqual([receipt, 409]);
  expect(bodyOf(service.reveal(owner, challenge_id, bodyOf(receipt).commit_token)).tests).toHaveLength(3);
  expect(service.stats).toEqual({ leased: 1, committed: 1, revealed: 1, conflicting_commits: 1 });
});
