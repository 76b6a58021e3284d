// What an operator who comes from the reference validator must be told before the first round.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Db } from '../ledger/db.js';
import { hasHistory } from '../ledger/imports.js';
import { UsageError } from '../rules/errors.js';
import type { Values } from '../settings/load.js';
import { IGNORED_KEYS, type Settings } from '../settings/schema.js';

/** Starting from nothing would reset every miner's weight within four rounds. */
export async function refuseUnimportedScores(db: Db, settings: Settings): Promise<void> {
  const file = resolve(settings.VALIDATOR_SCORE_STATE_FILE);
  if (!existsSync(file) || (await hasHistory(db))) return;
  throw new UsageError(
    `VALIDATOR_SCORE_STATE_FILE: the ledger is empty, but ${file} holds a score history. ` +
      `Keep it with \`assay scores import ${file}\`, or move the file away to start from nothing.`,
  );
}

/** The keys that are set and have no effect. */
export function ignoredKeys(values: Values): string[] {
  return IGNORED_KEYS.filter((key) => values[key]?.trim());
}
