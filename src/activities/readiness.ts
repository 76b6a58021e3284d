// No lease is spent until a conforming grader is ready.
import { liveGraders } from '../ledger/graders.js';
import { type Implementation, listImplementations } from '../ledger/implementations.js';
import { BUILTINS } from '../verifiers/builtin/index.js';
import { stageIdOf } from '../verifiers/builtin/registration.js';
import { readyPin, servedPin } from './pin.js';
import { startConformance } from './registry.js';
import type { Validator } from './validator.js';

type Parts = Pick<Validator, 'db' | 'client'>;

/** Starts the fixtures of each pending built-in that a grader serves, and resolves to those. */
export async function conformBuiltins(parts: Parts): Promise<Implementation[]> {
  const started: Implementation[] = [];
  for (const implementation of await listImplementations(parts.db)) {
    const { kind, conformance, yanked_at } = implementation;
    const pin =
      kind === 'builtin' && conformance === 'pending' && !yanked_at && (await servedPin(parts.db, implementation));
    if (!pin) continue;
    await startConformance(parts, pin);
    started.push(implementation);
  }
  return started;
}

/** Why no lease should be spent, if the graders are the reason. Python is required; other languages are not. */
export async function graderObstacle(parts: Parts): Promise<string | undefined> {
  const { db } = parts;
  const [conforming] = await conformBuiltins(parts);
  if (conforming) return `grader ${conforming.id} is running its conformance fixtures`;
  if (await readyPin(db, BUILTINS.python)) return undefined;
  const graders = (await liveGraders(db)).filter(({ language }) => language === 'python');
  if (graders.length === 0) return 'no grader is running';
  if (graders.every(({ problem }) => problem)) return `the sandbox does not work: ${graders[0]?.problem}`;
  const newest = (await listImplementations(db, stageIdOf(BUILTINS.python))).at(-1);
  if (newest?.yanked_at) return `grader ${newest.id} was yanked`;
  if (newest?.conformance === 'failed') return `grader ${newest.id} failed its conformance fixtures`;
  return "no grader has the validator's build and sandbox settings";
}
