// The validator's one HTTP port: the status page, /healthz, /metrics and the registry's API. All of it is read-only.
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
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
import { listen, type Listening } from '../transport/listen.js';
import { registryApi } from './registry-api.js';
import { type Watched, watchVitals } from './vitals.js';

const DEFAULT_PORT = 8235;

/** Serves the status, and keeps the ledger's vitals fresh. Start it after the workers, and close it before them. */
export async function startStatus(watched: Watched): Promise<Listening> {
  const { STATUS_HOST, STATUS_PORT } = watched.settings;
  const app = statusApp(watched);
  const server = await listen(app, STATUS_HOST, STATUS_PORT ?? DEFAULT_PORT)
    // A demo may run beside a validator.
    .catch((error: Error) =>
      STATUS_PORT === undefined && codeOf(error) === 'EADDRINUSE' ? listen(app, STATUS_HOST, 0) : Promise.reject(error),
    )
    .catch((error: unknown) => {
      throw new UsageError(`STATUS_HOST, STATUS_PORT: ${messageOf(error)}`);
    });
  const vitals = watchVitals(watched, server.url);
  return { ...server, close: () => server.close().then(() => vitals.close()) };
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
    if (foreign && c.req.header('sec-fetch-dest') !== 'document')
      return c.text('Other sites may only link here.\n', 403);
    await next();
  };
}

function statusApp({ db, settings, temporal, log }: Watched): Hono {
  const style = readFileSync(packagePath('src', 'reports', 'page', 'style.css'), 'utf8');
  const temporalUrl =
    temporal.uiUrl &&
    `${temporal.uiUrl.replace(/\/$/, '')}/namespaces/${encodeURIComponent(temporal.namespace)}/workflows`;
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
        contentSecurityPolicy: {
          defaultSrc: none,
          styleSrc: ["'self'"],
          imgSrc: ['data:'],
          baseUri: none,
          formAction: none,
          frameAncestors: none,
        },
      }),
    )
    .use(sameSiteOnly(settings))
    .get('/', async (c) => {
      const status = await readStatus(db, settings);
      return c.html(await framed(status.healthy ? 'Healthy' : 'Unhealthy', true, await overviewPage(db, status)));
    })
    .get('/rounds/:id{[0-9]+}', async (c) => {
      const round = await findRound(db, c.req.param('id'));
      if (!round) return c.notFound();
      const workflowUrl = temporalUrl && `${temporalUrl}/${(await namesOf(db)).challenge(round.id)}`;
      return c.html(
        await framed(`Round ${round.id}`, !round.outcome, roundPage(await roundReport(db, round), workflowUrl)),
      );
    })
    .route('/api', registryApi(db))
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
