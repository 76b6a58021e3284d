// Stand between the validator and the local subnet, to see each step and to break the line.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { WebSocket, WebSocketServer } from 'ws';
import { listen } from '../src/transport/listen.js';

/** Called at such moments as `before commit` and `after commit`. Resolves to true if the reply is to be lost. */
export type Watcher = (moment: string) => Promise<boolean>;

export interface Proxy {
  url: string;
  /** The service then has no new problem to lease; the chain takes no connection. */
  shut(isShut: boolean): void;
  close(): unknown;
}

export async function serviceProxy(target: string, watch: Watcher): Promise<Proxy> {
  let shut = false;
  const leases = new Set<string>();
  const app = new Hono<{ Bindings: HttpBindings }>().post('/v1/challenges/:step', async (c) => {
    const [step, body] = [c.req.param('step'), await c.req.text()];
    const signed = Object.entries(c.req.header()).filter(([name]) => name.startsWith('epistula-'));
    if (step === 'lease' && signed.length > 0 && !leases.has(body) && shut) return c.body(null, 204);
    if (step === 'lease') leases.add(body);
    const lost = signed.length > 0 && (await watch(`before ${step}`));
    const response = lost ? undefined : await fetch(target + c.req.path, { method: 'POST', headers: signed, body });
    if (response && !(signed.length > 0 && (await watch(`after ${step}`))))
      return new Response(await response.text(), response);
    c.env.incoming.socket.destroy();
    return c.body(null);
  });
  return { ...(await listen(app, '127.0.0.1', 0)), shut: (isShut) => (shut = isShut) };
}

export async function chainProxy(target: string, watch: Watcher): Promise<Proxy> {
  let shut = false;
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, verifyClient: () => !shut });
  await once(server, 'listening');
  server.on('connection', (client) => {
    const node = new WebSocket(target);
    const opened = once(node, 'open').catch(() => {});
    const hangUp = (): void => [client, node].forEach((socket) => socket.terminate());
    for (const socket of [client, node]) socket.on('close', hangUp).on('error', hangUp);
    node.on('message', (reply: Buffer) => client.send(reply.toString()));
    client.on('message', async (request: Buffer) => {
      const submits = request.includes('author_submitExtrinsic');
      await opened;
      if (submits && (await watch('before weights'))) return hangUp();
      node.send(request.toString());
      if (submits && (await watch('after weights'))) hangUp();
    });
  });
  const hangUpAll = (): void => server.clients.forEach((client) => client.terminate());
  return {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    shut: (isShut) => (shut = isShut) && hangUpAll(),
    close: () => (hangUpAll(), server.close()),
  };
}
