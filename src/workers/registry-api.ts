// The registry over HTTP. It only reads: writes are by command.
import { type Context, Hono } from 'hono';
import { findBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { findImplementation, getImplementation, listImplementations } from '../ledger/implementations.js';
import { pinnedOf, recordOf, runRecordOf } from '../ledger/records.js';
import { findRun, latestRuns } from '../ledger/verifications.js';

const RUNS_LISTED = 200;

const missing = (c: Context): Response => c.json({ error: 'not found' }, 404);

export function registryApi(db: Db): Hono {
  /** Other people's bytes are offered for saving, never for the browser to render. */
  const download = async (c: Context, hash: string | undefined): Promise<Response> => {
    const content = typeof hash === 'string' && (await findBlob(db, hash.replace('sha256:', '')));
    const headers = { 'content-type': 'application/octet-stream', 'content-disposition': 'attachment' };
    return content ? c.body(new Uint8Array(content), 200, headers) : missing(c);
  };

  return new Hono()
    .get('/verifier-implementations', async (c) => c.json((await listImplementations(db)).map(recordOf)))
    .get('/verifier-implementations/:id{\\w+}', async (c) => {
      const found = await findImplementation(db, c.req.param('id'));
      return found ? c.json(recordOf(found)) : missing(c);
    })
    .get('/verifier-implementations/:id{\\w+}/program', async (c) => {
      const found = await findImplementation(db, c.req.param('id'));
      return download(c, found && pinnedOf(found).program?.content_hash);
    })
    .get('/verifier-implementations/:id{\\w+}/runs', async (c) => {
      const found = await findImplementation(db, c.req.param('id'));
      return found ? c.json((await latestRuns(db, found.id, RUNS_LISTED)).map(runRecordOf)) : missing(c);
    })
    .get('/verification-runs/:id{\\w+}', async (c) => {
      const run = await findRun(db, c.req.param('id'));
      return run ? c.json(runRecordOf(run)) : missing(c);
    })
    .get('/verification-runs/:id{\\w+}/evidence/:path{.+}', async (c) => {
      const run = await findRun(db, c.req.param('id'));
      if (!run) return missing(c);
      // What a candidate returned or raised can quote a hidden case.
      if ((await getImplementation(db, run.implementation_id)).kind === 'builtin') {
        return c.json({ error: "a built-in's evidence is shown only by `assay explain`" }, 403);
      }
      return download(c, runRecordOf(run).evidence[c.req.param('path')]);
    });
}
