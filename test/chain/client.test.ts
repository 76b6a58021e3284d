import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, test } from '@jest/globals';
import { type Call, weightsCall, whyRefused } from '../../src/chain/calls.js';
import { Chain } from '../../src/chain/connect.js';
import { type NodeOptions, startNode } from '../../src/devnet/chain/node.js';
import type { WeightVector } from '../../src/rules/weights.js';
import { describeWithOutsideData, outsideData } from '../support/parts.js';
import { hotkeyNamed } from '../support/rounds.js';
import { until } from '../support/until.js';

const [validator, miner] = [hotkeyNamed('validator'), hotkeyNamed('miner')];
const VECTOR: WeightVector = [
  [0, 100],
  [1, 65535],
];
const toClose: { close(): unknown }[] = [];
afterEach(() => Promise.all(toClose.splice(0).map((running) => running.close())));

async function newNode(options: Partial<NodeOptions> = {}) {
  const neurons = [{ hotkey: validator.address, validatorPermit: true, stakeRao: 1e12 }, { hotkey: miner.address }];
  const node = await startNode({ netuid: 5, blockMs: 50, neurons, ...options });
  toClose.push(node);
  return node;
}

async function connect(nodes: Awaited<ReturnType<typeof newNode>>[], callLimitMs?: number) {
  const chain = await Chain.connect(
    {
      NETUID: 5,
      SUBTENSOR_CHAIN_ENDPOINT: nodes.map(({ url }) => url).join(),
      DRAND_PUBLIC_KEY: nodes[0]!.chain.beaconKey,
    },
    callLimitMs,
  );
  toClose.push(chain);
  const read = () => chain.subnet(validator.address);
  const sign = async (call?: Call) =>
    read().then((subnet) =>
      chain.sign(call ?? weightsCall(chain, subnet, validator.publicKey, VECTOR).call, validator, subnet),
    );
  const fateOf = (signed: Awaited<ReturnType<typeof sign>>) =>
    until('its fate', async () => chain.fateOf(signed, await read()).then((fate) => fate !== 'undecided' && fate));
  const submit = async (call?: Call) => sign(call).then(async (signed) => (await chain.send(signed)) ?? fateOf(signed));
  return { chain, read, sign, fateOf, submit };
}

function onMetadata(metadata: () => Uint8Array | undefined) {
  async function setUp(options: Partial<NodeOptions> = {}) {
    const node = await newNode({ metadata: metadata(), ...options });
    return { node, ...(await connect([node])) };
  }

  test('axons of both families are announced once, and read back', async () => {
    const { node, chain } = await setUp();
    for (let n = 0; n < 2; n++) await chain.serveAxon(miner, { ip: '2001:db8::1', port: 8091 });
    await chain.serveAxon(validator, { ip: '127.0.0.2', port: 1 });
    expect((await chain.metagraph()).neurons).toMatchObject([
      {
        uid: 0,
        hotkey: validator.address,
        axon: { ip: '127.0.0.2', port: 1 },
        validatorPermit: true,
        stakeRao: 10n ** 12n,
      },
      { uid: 1, axon: { ip: '2001:db8::1', port: 8091 }, validatorPermit: false },
    ]);
    expect([node.chain.history.length, chain.blockMs]).toEqual([2, 50]);
    await expect(chain.serveAxon(miner, { ip: '127.0.0.1', port: 1 })).rejects.toThrow('IP address is not allowed');
  });

  test('plain weights land; then the rate limit refuses more, and an included failure has its name', async () => {
    const { node, read, submit } = await setUp({ commitReveal: false, rateLimitBlocks: 100_000 });
    expect(await submit()).toEqual({ block: (await read()).us!.lastUpdateBlock });
    expect(await read()).toMatchObject({ weights: VECTOR, nonce: 1 });
    expect(await submit()).toContain('rate limit');
    await node.chain.configure({ rateLimitBlocks: 0 });
    expect(await submit(['setMechanismWeights', 5, 0, [1, 1], [1, 1], 0])).toMatchObject({ error: 'DuplicateUids' });
  });

  test('a commit is included at once, and applied only in its reveal epoch', async () => {
    const { node, read, submit } = await setUp({ tempo: 300 });
    expect(await submit()).toEqual({ block: expect.any(Number) });
    expect(node.chain.at(node.chain.head.neurons[0]!.lastUpdate).neurons[0]!.weights).toEqual([]);
    expect(await until('the reveal', async () => (await read()).weights[0])).toEqual(VECTOR[0]);
  });

  test('after a runtime upgrade old bytes are refused, and new ones land with no restart', async () => {
    const { node, chain, sign, submit } = await setUp({ commitReveal: false });
    const old = await sign();
    await node.chain.configure({ specVersion: 2 });
    expect(await chain.send(old)).toContain('bad signature');
    expect(await submit()).toEqual({ block: expect.any(Number) });
  });
}

describe("on the node's own metadata", () => onMetadata(() => undefined));
describeWithOutsideData("on mainnet's metadata", () =>
  onMetadata(() => readFileSync(outsideData('chain', 'finney-spec424-metadata-v16.scale'))),
);

test('bytes that no block takes are undecided until their era is over, and then can never land', async () => {
  const node = await newNode({ commitReveal: false });
  const { chain, read, sign, fateOf } = await connect([node]);
  node.chain.faults.holdPool = true;
  const signed = await sign();
  expect([await chain.send(signed), await chain.send(signed), await chain.fateOf(signed, await read())]).toEqual([
    undefined,
    undefined,
    'undecided',
  ]);
  expect(await fateOf(signed)).toBe('expired');
  expect(await chain.send(signed)).toMatch(/ancient|bad signature/);
});

test("bytes whose nonce another transaction took are told apart from that one's success", async () => {
  const { sign, submit, fateOf } = await connect([await newNode({ commitReveal: false })]);
  const ours = await sign();
  await submit();
  expect(await fateOf(ours)).toBe('displaced');
});

test('what a reveal would drop in silence is found before committing', async () => {
  const subnet = await (await connect([await newNode()])).read();
  const us = subnet.us!;
  expect(whyRefused(subnet, VECTOR)).toBeUndefined();
  expect(whyRefused({ ...subnet, us: undefined })).toContain('not registered');
  expect(whyRefused({ ...subnet, us: { ...us, validatorPermit: false } })).toContain('permit');
  expect(whyRefused({ ...subnet, us: { ...us, validatorPermit: false }, ownerHotkey: us.hotkey })).toBeUndefined();
  expect(whyRefused({ ...subnet, us: { ...us, stakeRao: 1n } })).toContain('stake');
  expect(whyRefused({ ...subnet, versionKey: 10_005_001 })).toContain('version key');
  expect(whyRefused({ ...subnet, minWeights: 3 }, VECTOR)).toContain('wants 3 weights');
  expect(whyRefused(subnet, Array(1200).fill([1, 1]))).toContain('do not fit');
});

describe('the connection', () => {
  test('that stays open but mute is given up at the deadline, for the next endpoint', async () => {
    const first = await newNode();
    const [stranger, second] = [await newNode(), await newNode({ genesisHash: first.chain.hashOf(0) })];
    const { chain } = await connect([first, stranger, second], 5000);
    first.intercept = () => 'ignore';
    await expect(chain.metagraph()).rejects.toThrow('did not answer within 5 s');
    expect((await chain.metagraph()).neurons).toHaveLength(2);
    // The endpoint between them is on another chain.
    expect([first, stranger, second].map(({ connections }) => connections)).toEqual([1, 1, 1]);
  });

  test('to a node that answers but has stopped advancing is given up too', async () => {
    const stuck = await newNode();
    const { chain } = await connect([stuck, await newNode({ genesisHash: stuck.chain.hashOf(0) })], 5000);
    stuck.chain.close();
    expect(
      await until('a refusal', () =>
        chain.metagraph().then(
          () => '',
          ({ message }) => message,
        ),
      ),
    ).toContain('stuck at block');
    expect((await chain.metagraph()).block).toBeGreaterThan(stuck.chain.head.block);
  });

  test('is replaced after three failures of any kind', async () => {
    const node = await newNode();
    const { chain } = await connect([node]);
    node.intercept = (_, connection) => (connection === 1 ? 'fail' : undefined);
    expect([await chain.ping(), await chain.ping(), await chain.ping(), await chain.ping()]).toEqual([
      false,
      false,
      false,
      true,
    ]);
  });

  test('that is closed ends a call which is waiting', async () => {
    const node = await newNode();
    const { chain } = await connect([node]);
    node.intercept = () => (chain.close(), 'ignore');
    await expect(chain.metagraph()).rejects.toThrow('replaced');
  });
});
