import { createLog } from '../settings/log.js';
import { ignoredKeys, withValidatorExecutor } from '../workers/preflight.js';
import { startGraderOnly, startValidator } from '../workers/validator.js';
import { type CommonOptions, contextOf } from './context.js';
import { stopped, stopSignal } from './signals.js';

export async function run(options: CommonOptions & { role?: 'validator' | 'grader'; dryRun?: boolean }): Promise<void> {
  const { dataDir, values, settings: given } = contextOf(options);
  const settings = await withValidatorExecutor(given);
  const [log, signal] = [createLog(settings.LOG_LEVEL), stopSignal()];
  const ignored = ignoredKeys(values);
  if (ignored.length > 0) log.warn(`These settings are fixed by the release, and are ignored: ${ignored.join(', ')}`);

  const start = { dataDir, settings, log, signal, dryRun: options.dryRun, grades: options.role !== 'validator' };
  try {
    const running = options.role === 'grader' ? await startGraderOnly(start) : await startValidator(start);
    if ('statusUrl' in running)
      log.info(
        { status: running.statusUrl, temporal: running.temporal.uiUrl },
        `Validating as ${running.hotkey.address}`,
      );
    await stopped(signal);
    log.info('Stopping');
    await running.close();
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
