import { resolve } from 'node:path';
import type { Db } from '../ledger/db.js';
import { openLedger } from '../ledger/open.js';
import { parseSettings, readValues, type Values } from '../settings/load.js';
import type { Settings } from '../settings/schema.js';

/** The options that every command takes. `json` is there for those that report. */
export interface CommonOptions {
  dataDir?: string;
  config?: string;
  json?: boolean;
}

export interface Context {
  dataDir: string;
  settings: Settings;
  /** The settings as they were given, unknown keys included. */
  values: Values;
}

export function contextOf({ dataDir = 'data', config }: CommonOptions): Context {
  const values = readValues(config);
  return { dataDir: resolve(dataDir), settings: parseSettings(values), values };
}

export async function withLedger<T>(
  options: CommonOptions,
  work: (db: Db, context: Context) => Promise<T>,
): Promise<T> {
  const context = contextOf(options);
  const db = await openLedger({ dataDir: context.dataDir, databaseUrl: context.settings.DATABASE_URL });
  try {
    return await work(db, context);
  } finally {
    await db.destroy();
  }
}
