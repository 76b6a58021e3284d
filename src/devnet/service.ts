// The local problem service's HTTP side.
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { z } from 'zod';
import { decodeMessage } from '../protocol/decode.js';
import { epistulaHeaders, isAuthentic, isFresh } from '../protocol/epistula.js';
import { writeJson } from '../protocol/exact-json.js';
import { CommitRequest, Feedback, LeaseRequest, RevealRequest } from '../protocol/messages.js';
import { ReplayCache } from '../protocol/replays.js';
import { listen, type Listening } from '../transport/listen.js';
import type { Step } from '../transport/service-http.js';
import type { Answer, Challenges } from './challenges.js';

/** Twice what 1,024 full replies come to. */
const MAX_REQUEST_BYTES = 512 * 2 ** 20;

export interface LocalService extends Listening {
  challenges: Challenges;
  /** Stands between a call and its answer, to inject faults. `act` does what the service would have done. */
  intercept?: ((step: Step, act: () => Response, body: Buffer) => Response | Promise<Response>) | undefined;
}

const respond = ([status, body, headers]: Answer): Response =>
  new Response(body && writeJson(body), { status, headers: { 'Content-Type': 'application/json', ...headers } });

export async function startService(
  challenges: Challenges,
  isValidator: (hotkey: string) => boolean,
): Promise<LocalService> {
  const replays = new ReplayCache();
  const app = new Hono<{ Bindings: HttpBindings }>().use(bodyLimit({ maxSize: MAX_REQUEST_BYTES }));

  function route<S extends z.ZodType>(
    step: Step,
    schema: S,
    handle: (signer: string, request: z.output<S>, body: Buffer) => Answer,
  ): void {
    app.post(`/v1/challenges/${step}`, async (c: Context) => {
      const headers = epistulaHeaders((name) => c.req.header(name));
      const fresh = isFresh(headers);
      const body = Buffer.from(await c.req.arrayBuffer());
      const signer = headers['Epistula-Signed-By'];
      if (!fresh || !isAuthentic(headers, body, '')) return respond([401, { detail: 'invalid signature' }]);
      if (!replays.admit(headers)) return respond([409, { detail: 'replayed request' }]);
      if (!isValidator(signer)) return respond([403, { detail: 'the signer is not a validator' }]);
      const request = decodeMessage(schema, body);
      const act = (): Response =>
        respond(request.ok ? handle(signer, request.value, body) : [422, { detail: request.problem }]);
      return service.intercept ? service.intercept(step, act, body) : act();
    });
  }

  route('lease', LeaseRequest, (signer, { request_id }) => challenges.lease(signer, request_id));
  route('commit', CommitRequest, (signer, request, body) => challenges.commit(signer, request, body));
  route('reveal', RevealRequest, (signer, { challenge_id, commit_token }) =>
    challenges.reveal(signer, challenge_id, commit_token),
  );
  route('feedback', Feedback, () => [200, { accepted: true }]);
  app.get('/stats', (c) => c.json(challenges.stats));

  const service: LocalService = { ...(await listen(app, '127.0.0.1', 0)), challenges };
  return service;
}
