// The validator's one HTTP port: the status page, /healthz, /metrics and the registry's API. All of it is read-only.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, isIP, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono, type MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { namesOf, readIdentity } from '../ledger/identity.js';
import { findRound } from '../ledger/rounds.js';
import { shortKey } from '../reports/format.js';
import { metricsOf } from '../reports/metrics.js';
import { overviewPage } from '../reports/page/overview.js';
import { type Content, type Html, page } from '../reports/page/parts.js';
import { roundPage } from '../reports/page/round.js';
import { roundReport } from '../reports/rounds.js';
import { readStatus } from '../reports/status.js';
import { codeOf, messageOf, UsageError } from '../rules/errors.js';
import { packagePath } from '../settings/paths.js';
import type { Settings } from '../settings/schema.js';
import { type Watched, watchVitals } from './vitals.js';

const DEFAULT_PORT = 8235;

export interface StatusServer {
  url: string;
  close(): Promise<void>;
}

/** Serves the status, and keeps the ledger's vitals fresh. Start it after the workers, and close it before them. */
export async function startStatus(watched: Watched): Promise<StatusServer> {
  const handle = getRequestListener(statusApp(watched).fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void handle(request, response));
  const url = await listen(server, watched.settings);
  const vitals = watchVitals(watched, url);
  return {
    url,
    async close() {
      server.close().closeAllConnections();
      await vitals.close();
    },
  };
}

async function listen(server: Server, { STATUS_HOST, STATUS_PORT }: Settings): Promise<string> {
  const on = (port: number): Promise<unknown> => once(server.listen(port, STATUS_HOST), 'listening');
  await on(STATUS_PORT ?? DEFAULT_PORT)
    // A demo may run beside a validator.
    .catch((error: Error) => (STATUS_PORT === undefined && codeOf(error) === 'EADDRINUSE' ? on(0) : Promise.reject(error)))
    .catch((error: unknown) => {
      throw new UsageError(`STATUS_HOST, STATUS_PORT: ${messageOf(error)}`);
    });
  const { address, port } = server.address() as AddressInfo;
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Keeps out a web page that the operator happens to have open, which can reach loopback through the browser. */
function sameSiteOnly({ STATUS_HOST, STATUS_ALLOWED_HOSTS }: Settings): MiddlewareHandler {
  const allowed = new Set(['localhost', STATUS_HOST.toLowerCase(), ...STATUS_ALLOWED_HOSTS]);
  return async (c, next) => {
    // DNS rebinding needs a name, so any address is safe.
    const { hostname } = new URL(c.req.url);
    if (!allowed.has(hostname) && !isIP(hostname.replace(/^\[|\]$/g, ''))) {
      return c.text('To use this host name, add it to STATUS_ALLOWED_HOSTS.\n', 403);
    }
    const foreign = /^(cross|same)-site$/.test(c.req.header('sec-fetch-site') ?? '');
    if (foreign && c.req.header('sec-fetch-dest') !== 'document') return c.text('Other sites may only link here.\n', 403);
    await next();
  };
}

function statusApp({ db, settings, temporal, log }: Watched): Hono {
  const style = readFileSync(packagePath('src', 'reports', 'page', 'style.css'), 'utf8');
  const temporalUrl = temporal.uiUrl && `${temporal.uiUrl.replace(/\/$/, '')}/namespaces/${encodeURIComponent(temporal.namespace)}/workflows`;
  const framed = async (title: string, live: boolean, content: Content[]): Promise<Html> => {
    const { netuid, hotkey } = await readIdentity(db);
    const subtitle = hotkey ? `subnet ${netuid} · ${shortKey(hotkey)}` : '';
    return page({ title, subtitle, temporalUrl, live }, content);
  };
  const none = ["'none'"];

  return new Hono()
    .use(
      secureHeaders({
        strictTransportSecurity: false,
        xFrameOptions: 'DENY',
        contentSecurityPolicy: { defaultSrc: none, styleSrc: ["'self'"], imgSrc: ['data:'], baseUri: none, formAction: none, frameAncestors: none },
      }),
    )
    .use(sameSiteOnly(settings))
    .get('/', async (c) => {
      const status = await readStatus(db, settings);
      return c.html(framed(status.healthy ? 'Healthy' : 'Unhealthy', true, await overviewPage(db, status)));
    })
    .get('/rounds/:id{[0-9]+}', async (c) => {
      const round = await findRound(db, c.req.param('id'));
      if (!round) return c.notFound();
      const workflowUrl = temporalUrl && `${temporalUrl}/${(await namesOf(db)).challenge(round.id)}`;
      return c.html(framed(`Round ${round.id}`, !round.outcome, roundPage(await roundReport(db, round), workflowUrl)));
    })
    .get('/style.css', (c) => c.body(style, 200, { 'content-type': 'text/css; charset=utf-8' }))
    .get('/healthz', async (c) => {
      const { healthy, checks } = await readStatus(db, settings);
      return c.json({ healthy, checks }, healthy ? 200 : 503);
    })
    .get('/metrics', async (c) => {
      const metrics = await metricsOf(db, await readStatus(db, settings));
      return c.body(await metrics.metrics(), 200, { 'content-type': metrics.contentType });
    })
    .onError((error, c) => {
      log.warn(`Cannot serve the status: ${messageOf(error)}`);
      return c.text("The ledger cannot be read. The validator's log says why.\n", 503);
    });
}
