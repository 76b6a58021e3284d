// Graders for commands that grade without a validator.
import { randomUUID } from 'node:crypto';
import type { Language } from '../../protocol/messages.js';
import { UsageError } from '../../rules/errors.js';
import { openBackend, withAvailableExecutor } from '../../sandbox/choose.js';
import type { Settings } from '../../settings/schema.js';
import { capacityOf, Grader } from './grader.js';
import { BUILTINS } from './index.js';

/** A grader that has passed its probe. The caller closes it. */
export async function openGrader(language: Language, given: Settings): Promise<Grader> {
  // Only Python has a second backend to fall back on.
  const settings = language === 'python' ? await withAvailableExecutor(given) : given;
  const runtime = BUILTINS[language].runtime(settings);
  if (!runtime) throw new UsageError(`EXECUTOR: grading ${language} needs Docker.`);
  const backend = await openBackend(settings, randomUUID());
  const grader = new Grader(
    BUILTINS[language],
    runtime,
    backend,
    capacityOf(runtime, settings.VALIDATOR_VERIFY_CONCURRENCY),
  );
  const problem = await grader.probe();
  if (!problem) return grader;
  await grader.close();
  throw new Error(`The ${language} sandbox on ${backend.name} does not work: ${problem}`);
}
