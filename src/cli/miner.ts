import { startMiner } from '../miner/miner.js';
import { MinerSettings } from '../miner/settings.js';
import { parseValues } from '../settings/load.js';
import { createLog } from '../settings/log.js';
import { type CommonOptions, contextOf } from './context.js';
import { stopped, stopSignal } from './signals.js';

export async function miner(options: CommonOptions): Promise<void> {
  const { settings, values } = contextOf(options);
  const signal = stopSignal();
  const running = await startMiner(
    { ...settings, ...parseValues(MinerSettings, values) },
    createLog(settings.LOG_LEVEL),
  );
  await stopped(signal);
  await running.close();
}
