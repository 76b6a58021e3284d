import { expect, test } from '@jest/globals';
import { isValidator } from '../../src/miner/miner.js';
import { codeIn, modelSolver } from '../../src/miner/model.js';
import { minerApp, type Solver } from '../../src/miner/server.js';
import { MinerSettings } from '../../src/miner/settings.js';
import { epistulaHeaders, isAuthentic, sign } from '../../src/protocol/epistula.js';
import { listen } from '../../src/transport/listen.js';
import { startAssay } from '../support/cli.js';
import { type Handler, serve } from '../support/http.js';
import { hotkeyNamed } from '../support/rounds.js';
import { testLog } from '../support/temporal.js';
import { until } from '../support/until.js';
import { newWorld, RIGHT } from '../support/world.js';

const [validator, hotkey, stranger] = [hotkeyNamed('validator'), hotkeyNamed('miner'), hotkeyNamed('stranger')];
const task = (more = {}) =>
  Buffer.from(JSON.stringify({ problem_id: 'id', statement: 'Double it.', entrypoint: 'f', ...more }));
const settingsFor = (GLM_BASE_URL: string, more = {}) =>
  MinerSettings.parse({ AXON_EXTERNAL_IP: '127.0.0.2', GLM_BASE_URL, GLM_MODEL: 'm', ...more });
const completion =
  (content: string): Handler =>
  (response) =>
    response.end(JSON.stringify({ choices: [{ message: { content } }] }));

async function withMiner(
  solve: Solver,
  use: (post: (body: Buffer, headers?: object) => Promise<Response>, url: string) => Promise<void>,
) {
  const limits = { maxConcurrent: 1, maxRequestBytes: 1000, maxResponseBytes: 1000, maxSolveS: 280 };
  const server = await listen(
    minerApp({ hotkey, model: 'm', solve, isAuthorised: (signer) => signer === validator.address, ...limits }),
    '127.0.0.1',
    0,
  );
  const post = (body: Buffer, headers: object = sign(validator, body, hotkey.address)) =>
    fetch(`${server.url}/solve`, { method: 'POST', body, headers: { ...headers } });
  await use(post, server.url).finally(() => server.close());
}

test('each check has its status, and an answer is signed for its caller', () =>
  withMiner(
    async () => ({ code: 'pass', raw_response: 'x'.repeat(2000) }),
    async (post, url) => {
      const headers = sign(validator, task(), hotkey.address);
      const answer = await post(task(), headers);
      const body = Buffer.from(await answer.arrayBuffer());
      expect(JSON.parse(body.toString())).toEqual({ problem_id: 'id', code: 'pass', raw_response: '' });
      expect(
        isAuthentic(
          epistulaHeaders((name) => answer.headers.get(name)),
          body,
          validator.address,
          hotkey.address,
        ),
      ).toBe(true);

      const refusals = [
        await post(task({ statement: 'x'.repeat(1000) }), {}),
        await post(task(), {}),
        await post(task(), sign(validator, task(), stranger.address)),
        await post(task(), sign(validator, task(), hotkey.address, Date.now() - 9000)),
        await post(task(), headers),
        await post(task({ extra: 1 }), sign(stranger, task({ extra: 1 }), hotkey.address)),
        await post(task({ extra: 1 })),
      ];
      expect(refusals.map(({ status }) => status)).toEqual([413, 401, 401, 401, 409, 403, 400]);
      expect(await refusals[4]!.json()).toEqual({ error: 'replayed request' });
      expect(await (await fetch(`${url}/health`)).json()).toEqual({ status: 'ok', model: 'm' });
    },
  ));

test('a validator needs to be registered, with the stake and the permit that the miner asks for', () => {
  const neuron = {
    uid: 0,
    hotkey: 'v',
    validatorPermit: false,
    stakeRao: 5_000_000_000n,
    lastUpdateBlock: 0,
    registeredBlock: 0,
  };
  const allows = (signer: string, more: object) =>
    isValidator({ block: 0, ownerHotkey: '', neurons: [neuron] }, signer, settingsFor('http://127.0.0.1:1', more));
  const lenient = { MINER_REQUIRE_VALIDATOR_PERMIT: 'false' };
  expect([
    allows('v', {}),
    allows('v', lenient),
    allows('x', lenient),
    allows('v', { ...lenient, MINER_MIN_STAKE: '6' }),
  ]).toEqual([false, true, false, false]);
});

test("the code is the first fence in the task's language, else the first fence, else the reply", () => {
  const reply = 'So:\n```text\nnote\n```\nand\r\n```Python\r\nx = "```"\r\n```\n';
  expect([codeIn(reply, 'python'), codeIn(reply, 'rust'), codeIn(' bare ', 'rust')]).toEqual([
    'x = "```"',
    'note',
    'bare',
  ]);
});

const FAILED = { problem_id: 'id', code: '', raw_response: '<model request failed>' };
let overloads = 1;

test.each<[string, Handler, number, object]>([
  ['an error', (response) => response.writeHead(400).end(), 200, FAILED],
  ['nonsense', (response) => response.end('{"choices":[]}'), 200, FAILED],
  ['only 429s', (response) => response.writeHead(429).end(), 200, FAILED],
  [
    'one 429',
    (...args) => (overloads-- > 0 ? args[0].writeHead(429).end() : completion('ok')(...args)),
    200,
    { code: 'ok' },
  ],
  ['nothing', () => {}, 504, { error: 'solve deadline exceeded' }],
])('a provider that answers %s gives a valid answer or a 504', async (_, provider, status, body) => {
  await withMiner(modelSolver(settingsFor((await serve(provider)).url), testLog), async (post) => {
    const answer = await post(task({ deadline_s: status === 504 ? 0.5 : 60 }));
    expect([answer.status, await answer.json()]).toMatchObject([status, body]);
  });
});

test('`assay miner` announces its axon, and earns weight from a running validator', async () => {
  const provider = await serve(completion(`Here it is.\n\`\`\`python\n${RIGHT}\`\`\``));
  const world = await newWorld({ miners: ['wrong'], spareMiner: true, chain: { blockMs: 20, commitReveal: false } });
  const axon = { AXON_HOST: '127.0.0.2', AXON_EXTERNAL_IP: '127.0.0.2', AXON_PORT: '0' };
  const miner = startAssay(['miner'], {
    ...world.values,
    ...axon,
    WALLET_HOTKEY: 'miner',
    GLM_BASE_URL: `${provider.url}/v1/`,
    GLM_MODEL: 'm',
    GLM_API_KEY: 'sesame',
  });
  await until('the axon', () => world.node.chain.head.neurons[2]!.axon);
  for (let round = 0; round < 4; round++) await world.play();
  expect(await until('weights', () => world.node.chain.head.neurons[world.validatorUid]!.weights[0])).toEqual([
    2, 65535,
  ]);
  const { request, body } = provider.requests[0]!;
  expect([request.url, request.headers.authorization, JSON.parse(body.toString()).messages[0].content]).toEqual([
    '/v1/chat/completions',
    'Bearer sesame',
    expect.stringContaining('Double it.'),
  ]);
  expect((await miner.stop()).code).toBe(0);
});
