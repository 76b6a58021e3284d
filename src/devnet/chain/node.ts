// The local chain behind Substrate's JSON-RPC, so that the production client talks to it unchanged.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { messageOf } from '../../rules/errors.js';
import { type ChainOptions, LocalChain } from './chain.js';
import { Codec } from './codec.js';
import { ownMetadata } from './metadata.js';

export interface NodeOptions extends ChainOptions {
  netuid: number;
  /** Runtime metadata to serve instead of the node's own. */
  metadata?: Uint8Array | undefined;
}

/** What to do with a call instead of answering it. `lose_reply` acts on it and then hangs up. */
export type RpcFault = 'ignore' | 'fail' | 'lose_reply';

export interface LocalNode {
  url: string;
  chain: LocalChain;
  /** How many connections it has ever accepted. */
  connections: number;
  intercept?:
    ((method: string, connection: number) => RpcFault | undefined | Promise<RpcFault | undefined>) | undefined;
  close(): Promise<void>;
}

/** The id of the runtime API that hands out metadata, and its version. */
const METADATA_API = ['0x37e397fc7c91f5e4', 2];
const BAD_SIGNATURE = { code: 1010, message: 'Invalid Transaction', data: 'Transaction has a bad signature' };

function methodsOf(chain: LocalChain, codec: Codec): Record<string, (...params: never[]) => unknown> {
  const at = (hash?: string): LocalChain['head'] => chain.at(chain.numberOf(hash));
  const header = (hash?: string): object => {
    const number = chain.numberOf(hash);
    const root = chain.hashOf(number);
    return {
      parentHash: chain.hashOf(Math.max(0, number - 1)),
      number,
      stateRoot: root,
      extrinsicsRoot: root,
      digest: { logs: [] },
    };
  };
  const methods = {
    rpc_methods: (): object => ({ methods: Object.keys(methods) }),
    system_chain: () => 'Assay local chain',
    system_properties: () => ({ ss58Format: 42, tokenDecimals: 9, tokenSymbol: 'TAO' }),
    system_health: () => ({ peers: 0, isSyncing: false, shouldHavePeers: false }),
    chain_getBlockHash: (block?: number | string) => chain.hashOf(Number(block ?? chain.head.block)),
    chain_getFinalizedHead: () => chain.hashOf(chain.finalised),
    chain_getHeader: header,
    chain_getBlock: (hash?: string) => ({
      block: { header: header(hash), extrinsics: at(hash).included.map(({ hex }) => hex) },
    }),
    state_getRuntimeVersion: (hash?: string) => ({
      specName: 'assay-local',
      specVersion: at(hash).specVersion,
      transactionVersion: 1,
      apis: [METADATA_API],
    }),
    // Other clients ask for this as they connect.
    state_subscribeRuntimeVersion: () => 'runtime',
    state_unsubscribeRuntimeVersion: () => true,
    state_call: (name: string, input: string, hash?: string) => codec.runtimeCall(at(hash), name, input),
    state_getStorage: (key: string, hash?: string) => codec.storage(at(hash), key),
    state_queryStorageAt: (keys: string[], hash?: string) => [
      { block: chain.hashOf(chain.numberOf(hash)), changes: keys.map((key) => [key, codec.storage(at(hash), key)]) },
    ],
    author_submitExtrinsic(hex: string) {
      const transaction = codec.transaction(hex, chain.head, (block) => chain.hashOf(block));
      const refusal = transaction ? chain.submit(transaction) : BAD_SIGNATURE;
      if (refusal) throw Object.assign(new Error(refusal.message), refusal);
      return codec.hashOf(hex);
    },
  };
  return methods;
}

export async function startNode({ netuid, metadata = ownMetadata(), ...options }: NodeOptions): Promise<LocalNode> {
  const codec = new Codec(metadata, options.blockMs, netuid);
  const chain = new LocalChain(options);
  const methods = new Map(Object.entries(methodsOf(chain, codec)));
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, maxPayload: 2 ** 20 });
  await once(server, 'listening');

  async function answer(socket: WebSocket, connection: number, text: string): Promise<void> {
    const { id, method, params = [] } = JSON.parse(text) as { id: unknown; method: string; params?: never[] };
    const fault = await node.intercept?.(method, connection);
    if (fault === 'ignore') return;
    let reply: object;
    try {
      const handler = fault === 'fail' ? undefined : methods.get(method);
      if (!handler) throw new Error(fault ? 'Injected failure' : 'Method not found');
      reply = { result: handler(...params) };
    } catch (error) {
      reply = { error: { code: -32_000, ...(error as object), message: messageOf(error) } };
    }
    if (fault === 'lose_reply') socket.terminate();
    else socket.send(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  }

  server.on('connection', (socket) => {
    const connection = ++node.connections;
    socket
      .on('error', () => {})
      .on(
        'message',
        (text: Buffer) => void answer(socket, connection, text.toString()).catch(() => socket.terminate()),
      );
  });
  const node: LocalNode = {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    chain,
    connections: 0,
    async close() {
      chain.close();
      for (const socket of server.clients) socket.terminate();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return node;
}
