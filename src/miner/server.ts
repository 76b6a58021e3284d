// A miner's HTTP side: every check that the protocol asks of it, in order, around any solver.
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import pLimit from 'p-limit';
import pTimeout from 'p-timeout';
import { decodeMessage } from '../protocol/decode.js';
import { epistulaHeaders, isAuthentic, isFresh, sign } from '../protocol/epistula.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { TaskRequest, type TaskResponse } from '../protocol/messages.js';
import { ReplayCache } from '../protocol/replays.js';

export type Solution = Omit<TaskResponse, 'problem_id'>;

/** `signal` aborts at the deadline, or when the validator hangs up. */
export type Solver = (task: TaskRequest, signal: AbortSignal) => Promise<Solution>;

export interface MinerOptions {
  hotkey: Hotkey;
  model: string;
  solve: Solver;
  /** Whether this signer is a validator worth answering. */
  isAuthorised(signer: string): boolean;
  maxConcurrent: number;
  maxRequestBytes: number;
  maxResponseBytes: number;
  /** No task is given longer than this, whatever its own deadline. */
  maxSolveS: number;
}

export type MinerApp = Hono<{ Bindings: HttpBindings }>;

export function minerApp(options: MinerOptions, app: MinerApp = new Hono()): MinerApp {
  const { hotkey } = options;
  // A full cache refuses every request, so strangers must not fill that of the validators.
  const [ofValidators, ofStrangers] = [new ReplayCache(), new ReplayCache()];
  const turns = pLimit(options.maxConcurrent);
  const limit = bodyLimit({
    maxSize: options.maxRequestBytes,
    onError: (c) => c.json({ error: 'request body too large' }, 413),
  });

  app.get('/health', (c) => c.json({ status: 'ok', model: options.model }));
  return app.post('/solve', limit, async (c) => {
    const body = Buffer.from(await c.req.arrayBuffer());
    const headers = epistulaHeaders((name) => c.req.header(name));
    const signer = headers['Epistula-Signed-By'];
    if (!isFresh(headers) || !isAuthentic(headers, body, hotkey.address))
      return c.json({ error: 'invalid signature' }, 401);
    const authorised = options.isAuthorised(signer);
    if (!(authorised ? ofValidators : ofStrangers).admit(headers)) return c.json({ error: 'replayed request' }, 409);
    if (!authorised) return c.json({ error: 'unauthorized signer' }, 403);
    const task = decodeMessage(TaskRequest, body);
    if (!task.ok) return c.json({ error: 'invalid task request' }, 400);

    // Waiting for a turn counts against the deadline too.
    const over = new AbortController();
    c.env.outgoing.on('close', () => over.abort());
    const solving = turns(() => (over.signal.aborted ? undefined : options.solve(task.value, over.signal)));
    const solution = await pTimeout(solving, {
      milliseconds: 1000 * Math.min(task.value.deadline_s, options.maxSolveS),
      message: false,
    });
    if (!solution) return c.json({ error: 'solve deadline exceeded' }, 504);

    // A validator refuses a long response whole, and only the code is graded.
    const encode = (raw_response: string): Buffer<ArrayBuffer> =>
      Buffer.from(
        JSON.stringify({ problem_id: task.value.problem_id, code: solution.code.toWellFormed(), raw_response }),
      );
    const full = encode(solution.raw_response.toWellFormed());
    const response = full.length > options.maxResponseBytes ? encode('') : full;
    // Signed last, since a validator checks freshness when the response arrives.
    return c.body(response, 200, { 'Content-Type': 'application/json', ...sign(hotkey, response, signer) });
  });
}
