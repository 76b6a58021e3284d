import { expect, test } from '@jest/globals';
import { epistulaHeaders, isAuthentic } from '../../src/protocol/epistula.js';
import { ProblemService } from '../../src/transport/service.js';
import { retryAfterS } from '../../src/transport/service-http.js';
import { type Handler, serve } from '../support/http.js';
import { hotkeyNamed } from '../support/rounds.js';

const hotkey = hotkeyNamed('validator');
const LEASE = { challenge_id: 'c', problem_id: 'p', statement: 's', entrypoint: 'f' };

async function serviceThat(handler: Handler) {
  const { url, requests } = await serve(handler);
  return {
    service: new ProblemService({ PROBLEM_SERVER_URL: `${url}//`, PROBLEM_SERVER_REQUEST_TIMEOUT_S: 30 }, hotkey),
    requests,
  };
}

const answers =
  (status: number, body: unknown = '', headers = {}): Handler =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

test.each<[string, Handler, string, number]>([
  ['204', answers(204), 'empty', 1],
  ['429', answers(429), 'paced', 1],
  ['401', answers(401), 'unauthorised', 1],
  ['403', answers(403), 'unauthorised', 1],
  ['404', answers(404), 'lease_rejected', 1],
  ['a redirect', answers(307, '', { location: '/v1/challenges/lease' }), 'lease_rejected', 1],
  ['408', answers(408), 'unavailable', 3],
  ['425', answers(425), 'unavailable', 3],
  ['503', answers(503), 'unavailable', 3],
  ['a reset', (response) => response.destroy(), 'unreachable', 3],
  ['an invalid lease', answers(200, { ...LEASE, extra: 1 }), 'lease_malformed', 1],
  ['over 2 MiB', answers(200, ' '.repeat(2 ** 21 + 1)), 'lease_malformed', 1],
])('a lease answered with %s ends as %s', async (_, handler, outcome, attempts) => {
  const { service, requests } = await serviceThat(handler);
  expect(await service.lease('abc')).toMatchObject({ outcome });
  // Each attempt has the same body under a new signature.
  expect(requests.map(({ request, body }) => `${request.url} ${body}`)).toEqual(
    Array(attempts).fill('/v1/challenges/lease {"request_id":"abc"}'),
  );
  expect(new Set(requests.map(({ request }) => request.headers['epistula-uuid'])).size).toBe(attempts);
  for (const { request, body } of requests)
    expect(
      isAuthentic(
        epistulaHeaders((name) => request.headers[name]),
        body,
        '',
        hotkey.address,
      ),
    ).toBe(true);
});

test('Retry-After counts only as digits, and saturates', () => {
  expect([' 12\t', '0', '-1', '1.5', '+3', 'Wed, 21 Oct 2026 07:28:00 GMT', undefined].map(retryAfterS)).toEqual([
    12,
    0,
    ...Array(5).fill(undefined),
  ]);
  expect(retryAfterS('9'.repeat(400))).toBe(100 * 365 * 86_400);
});

test.each<[string, Handler, string, string]>([
  ['a stated reason', answers(422, { detail: 'too few' }), 'commit_rejected', 'HTTP 422: too few'],
  [
    'an HTML 413',
    answers(413, '<h1>Too Large</h1>'),
    'commit_rejected',
    'HTTP 413: <h1>Too Large</h1> (2 submissions, 4 bytes)',
  ],
  [
    'another count',
    answers(200, { accepted: true, commit_token: 't', num_submissions: 1 }),
    'protocol_error',
    'counts 1 submissions, not 2',
  ],
  ['no token', answers(200, { accepted: true, num_submissions: 2 }), 'protocol_error', 'no commit token'],
])('a commit answered with %s is not tried again', async (_, handler, outcome, reason) => {
  const { service, requests } = await serviceThat(handler);
  expect(await service.commit(Buffer.from('body'), 2)).toEqual({ outcome, reason: expect.stringContaining(reason) });
  expect(requests).toHaveLength(1);
});

test.each<[Handler, string]>([
  [answers(200, { challenge_id: 'other', tests: [{}] }), 'another challenge'],
  [answers(200, { challenge_id: 'c', language: 'rust', tests: [{}] }), 'another language'],
  [answers(200, { challenge_id: 'c' }), 'no cases'],
  [answers(403, { detail: 'bad token sesame' }), 'bad token <token>'],
])('a faulty reveal says why (%#)', async (handler, reason) => {
  expect(await (await serviceThat(handler)).service.reveal(LEASE as any, 'sesame')).toMatchObject({
    reason: expect.stringContaining(reason),
  });
});
