import { networkInterfaces } from 'node:os';
import { gzipSync } from 'node:zlib';
import { expect, jest, test } from '@jest/globals';
import { epistulaHeaders, isAuthentic, sign } from '../../src/protocol/epistula.js';
import { endpointOf } from '../../src/transport/axon.js';
import { callMiner, type MinerCall } from '../../src/transport/miner.js';
import { type Handler, serve } from '../support/http.js';
import { hotkeyNamed } from '../support/rounds.js';

const [validator, miner, stranger] = [hotkeyNamed('validator'), hotkeyNamed('miner'), hotkeyNamed('stranger')];
const GOOD = Buffer.from('{ "problem_id": "id", "code": "pass" }');

const call = (endpoint: string, more: Partial<MinerCall> = {}) =>
  callMiner({
    from: validator,
    endpoint,
    hotkey: miner.address,
    requestId: 'id',
    body: [Buffer.from('{'), Buffer.from('}')],
    limitMs: 60_000,
    maxBytes: 128_000,
    onSent() {},
    signal: new AbortController().signal,
    ...more,
  });

const signed =
  (body: Buffer, { by = miner, to = validator, skewMs = 0, wire = body, headers = {} } = {}): Handler =>
  (response) =>
    response.writeHead(200, { ...sign(by, body, to.address, Date.now() + skewMs), ...headers }).end(wire);

// First, since the HTTP client keeps the clock that it first saw.
test('a miner who answers 305 s into a 300 s deadline is accepted', async () => {
  let arrived: (answer: () => unknown) => void;
  const arrival = new Promise<() => unknown>((resolve) => (arrived = resolve));
  const { url } = await serve((...args) => arrived(() => signed(GOOD)(...args)));
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
  try {
    const exchange = call(url, { limitMs: 310_000 });
    const answer = await arrival;
    await jest.advanceTimersByTimeAsync(305_000);
    answer();
    expect(await exchange).toMatchObject({ answer: { code: 'pass' }, latencyMs: 305_000 });
  } finally {
    jest.useRealTimers();
  }
});

test('the request is signed for the miner as it leaves, with a length, and the exact reply is kept', async () => {
  const { url, requests } = await serve(
    signed(GOOD, { wire: gzipSync(GOOD), headers: { 'content-encoding': 'gzip' } }),
  );
  const before = Date.now();
  expect((await call(url)).answer).toMatchObject({
    body: GOOD,
    code: 'pass',
    headers: { 'Epistula-Signed-By': miner.address },
  });
  const { request, body } = requests[0]!;
  expect([request.url, request.headers['content-length'], request.headers['transfer-encoding']]).toEqual([
    '/solve',
    '2',
    undefined,
  ]);
  expect(
    isAuthentic(
      epistulaHeaders((name) => request.headers[name]),
      body,
      miner.address,
      validator.address,
    ),
  ).toBe(true);
  expect(Number(request.headers['epistula-timestamp'])).toBeGreaterThanOrEqual(before);
});

const unknownFields = Buffer.from(
  JSON.stringify({
    problem_id: 'id',
    code: '',
    ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`${n}`.repeat(300), 1])),
  }),
);
const bomb = gzipSync(Buffer.alloc(50_000_000));

test.each<[string, Handler, string, RegExp]>([
  ['a 500', (response) => response.writeHead(500).end('oops\x1b[2J'), 'http_status', /^HTTP 500: oops\\u\{1b\}/],
  [
    'a long error page',
    (response) => response.writeHead(502).end('x'.repeat(513)),
    'http_status',
    /oversized error response/,
  ],
  ['a 401', (response) => response.writeHead(401).end(), 'http_status', /rejected \d+\.\d{3}s after signing/],
  ['a redirect', (response) => response.writeHead(307, { location: '/solve' }).end(), 'http_status', /^HTTP 307/],
  ['another signer', signed(GOOD, { by: stranger }), 'unauthenticated', /unauthenticated/],
  ['another recipient', signed(GOOD, { to: stranger }), 'unauthenticated', /unauthenticated/],
  ['a clock 9 s slow', signed(GOOD, { skewMs: -9000 }), 'clock_skew', /\d\.\ds behind ours/],
  ['30 unknown fields', signed(unknownFields), 'invalid_body', /^.{1,300}$/],
  ['another request id', signed(Buffer.from('{"problem_id":"x","code":""}')), 'wrong_request_id', /mismatch/],
  ['one byte too many', signed(Buffer.alloc(128_001)), 'too_large', /byte limit/],
  ['a gzip bomb', signed(GOOD, { wire: bomb, headers: { 'content-encoding': 'gzip' } }), 'too_large', /byte limit/],
  [
    'stacked encodings',
    signed(GOOD, { wire: gzipSync(bomb), headers: { 'content-encoding': 'gzip, gzip' } }),
    'bad_encoding',
    /encoding/,
  ],
  ['a reset', (response) => response.destroy(), 'connection', /dispatch error/],
])('%s is a fault with its own code', async (_, handler, fault, error) => {
  expect(await call((await serve(handler)).url)).toMatchObject({
    answer: { fault, error: expect.stringMatching(error) },
    outOfResources: false,
  });
});

test('a reply that never ends is cut off at the deadline', async () => {
  const { url } = await serve((response) => response.writeHead(200).write('{'));
  expect((await call(url, { limitMs: 300 })).answer).toMatchObject({ fault: 'deadline' });
});

test('only public addresses are dialled, unless the local-test switch is on', () => {
  const filtered = [
    '127.0.0.2',
    '10.0.0.1',
    '192.168.1.1',
    '172.16.0.1',
    '169.254.1.1',
    '100.64.0.1',
    '224.0.0.1',
    '::1',
    'fe80::1',
    'fd00::1',
    '::ffff:808:808',
    '64:ff9b::a00:1',
    '2002:a00:1::',
  ];
  expect(filtered.filter((ip) => endpointOf({ ip, port: 80 }, false))).toEqual([]);
  expect(filtered.filter((ip) => !endpointOf({ ip, port: 80 }, true))).toEqual([]);
  expect(endpointOf({ ip: '8.8.8.8', port: 80 }, false)).toBe('http://8.8.8.8:80');
  expect(endpointOf({ ip: '2600::1', port: 80 }, false)).toBe('http://[2600::1]:80');
  expect([endpointOf({ ip: '0.0.0.0', port: 80 }, true), endpointOf({ ip: '8.8.8.8', port: 0 }, true)]).toEqual([
    null,
    null,
  ]);
});

test('an IPv6 axon is contacted', async () => {
  // Where loopback has no IPv6 address, the mapped form still takes the client through its brackets.
  const native = Object.values(networkInterfaces())
    .flat()
    .some((face) => face?.address === '::1');
  const ip = native ? '::1' : '::ffff:127.0.0.1';
  const { port } = await serve(signed(GOOD), ip);
  expect((await call(endpointOf({ ip, port }, true)!)).answer).toMatchObject({ code: 'pass' });
});
