import { allPass } from '../reports/checks.js';
import { examine, type Examined } from '../workers/doctor.js';
import { type CommonOptions, contextOf } from './context.js';
import { checkList, report } from './print.js';

export async function doctor(options: CommonOptions & Pick<Examined, 'role' | 'pull'>): Promise<void> {
  const checks = await examine({ ...contextOf(options), role: options.role, pull: options.pull });
  report(options, { healthy: allPass(checks), checks }, () => checkList(checks));
  if (!allPass(checks))
    process.exitCode = checks.some(({ name, state }) => name === 'settings' && state === 'fail') ? 2 : 1;
}
