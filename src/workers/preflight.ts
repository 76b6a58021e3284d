// What must hold before a validator touches anything. Each failure is the operator's to mend, and names its key.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { beaconKeyOf, endpointsOf } from '../chain/networks.js';
import type { Db } from '../ledger/db.js';
import { hasHistory } from '../ledger/imports.js';
import { UsageError } from '../rules/errors.js';
import { withAvailableExecutor } from '../sandbox/choose.js';
import type { Values } from '../settings/load.js';
import { IGNORED_KEYS, type Settings } from '../settings/schema.js';
import { serviceUrl } from '../transport/service-http.js';

const MAINNET_NETUID = 5;

/** The switches for local tests must not reach the real subnet. */
export function checkMainnetSettings(settings: Settings): void {
  const faults = [
    settings.NETUID !== MAINNET_NETUID && `NETUID: must be ${MAINNET_NETUID}`,
    settings.EXECUTOR === 'bubblewrap' && 'EXECUTOR: must be docker',
    !/^https:/i.test(settings.PROBLEM_SERVER_URL ?? '') && 'PROBLEM_SERVER_URL: must be https://',
    settings.ALLOW_PRIVATE_AXONS && 'ALLOW_PRIVATE_AXONS: must be false',
  ].filter(Boolean);
  if (faults.length > 0) throw new UsageError(faults.map((fault) => `${fault} on mainnet.`).join('\n'));
}

/** All that can be checked without dialling anything. */
export function checkValidatorSettings(settings: Settings): void {
  serviceUrl(settings);
  endpointsOf(settings);
  if (settings.SUBTENSOR_NETWORK === 'finney') checkMainnetSettings(settings);
  beaconKeyOf(settings);
}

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

/** Only a local chain may be validated from whichever sandbox is at hand. */
export async function withValidatorExecutor(settings: Settings): Promise<Settings> {
  return settings.SUBTENSOR_NETWORK === 'local' ? withAvailableExecutor(settings) : settings;
}
