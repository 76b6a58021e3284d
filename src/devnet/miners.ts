// Scripted miners: the demo miner's own server, with a solver that answers from a problems file.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Hono } from 'hono';
import { type MinerApp, minerApp, type Solver } from '../miner/server.js';
import { Hotkey } from '../protocol/hotkey.js';
import type { Problem } from '../protocol/problems-file.js';
import { listen, type Listening } from '../transport/listen.js';

/** Dealt out in this order, over and over. */
const HABITS = [
  'right',
  'patchy',
  'slow',
  'wrong',
  'right',
  'patchy',
  'crashing',
  'right',
  'silent',
  'patchy',
  'badly_signed',
  'slow',
] as const;

export type Habit = (typeof HABITS)[number];

export const habitOf = (index: number): Habit => HABITS[index % HABITS.length] ?? 'right';

/** Long enough to show in the latency, and short enough to keep a demo moving. */
const DAWDLE_MS = 400;

export interface ScriptedMiner extends Listening {
  hotkey: Hotkey;
  habit: Habit | 'custom';
}

/** The local service sends a problem's place in the file as its prompt variant. */
function solverFor(habit: Habit, problems: readonly Problem[], seed: number): Solver {
  return async ({ prompt_variant }, signal) => {
    if (habit === 'slow') await sleep(DAWDLE_MS, undefined, { signal }).catch(() => {});
    const programs = problems[prompt_variant]?.programs ?? [];
    const suited =
      habit === 'patchy' ? programs : programs.filter(({ passes = true }) => passes === (habit !== 'wrong'));
    const choices = suited.length > 0 ? suited : programs;
    const { code = '', name = '' } = choices[(seed + prompt_variant) % choices.length] ?? {};
    return { code, raw_response: name };
  };
}

function misbehaving(habit: Habit | 'custom'): MinerApp {
  const app: MinerApp = new Hono();
  return app.use('/solve', async (c, next) => {
    if (habit === 'crashing') return c.text('Internal Server Error', 500);
    if (habit === 'silent')
      return sleep(DAWDLE_MS)
        .then(() => void c.env.incoming.socket.destroy())
        .then(() => c.body(null));
    await next();
    if (habit === 'badly_signed') c.header('Epistula-Uuid', 'not-the-one-that-was-signed');
  });
}

export async function startScriptedMiner(
  behaviour: Habit | Solver,
  seed: number,
  problems: readonly Problem[],
  isAuthorised: (signer: string) => boolean,
): Promise<ScriptedMiner> {
  const hotkey = Hotkey.fromSeed(randomBytes(32));
  const [habit, solve] =
    typeof behaviour === 'string' ? [behaviour, solverFor(behaviour, problems, seed)] : ['custom' as const, behaviour];
  const limits = { maxConcurrent: 8, maxRequestBytes: 4 * 2 ** 20, maxResponseBytes: 128_000, maxSolveS: 3600 };
  const app = minerApp({ hotkey, model: habit, solve, isAuthorised, ...limits }, misbehaving(habit));
  return { ...(await listen(app, '127.0.0.1', 0)), hotkey, habit };
}
