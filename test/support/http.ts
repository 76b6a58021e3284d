import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';

const servers: Server[] = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

export type Handler = (response: ServerResponse, request: IncomingMessage, body: Buffer) => unknown;

/** A loopback server that answers however the test likes. */
export async function serve(handle: Handler, host = '127.0.0.1') {
  const requests: { request: IncomingMessage; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    requests.push({ request, body });
    handle(response, request, body);
  });
  servers.push(server);
  await once(server.listen(0, host), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://${host}:${port}`, port, requests, server };
}
