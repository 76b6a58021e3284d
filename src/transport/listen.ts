import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';

export interface Listening {
  /** A wildcard address is given as loopback. */
  url: string;
  port: number;
  close(): Promise<void>;
}

export async function listen(
  app: { fetch: Parameters<typeof getRequestListener>[0] },
  host: string,
  wantedPort: number,
): Promise<Listening> {
  const handle = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void handle(request, response));
  await once(server.listen(wantedPort, host), 'listening');
  const { address, port } = server.address() as AddressInfo;
  const reachable = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return {
    url: `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`,
    port,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
