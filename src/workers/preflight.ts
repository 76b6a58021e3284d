// What must hold before a validator touches anything. Each failure is the operator's to mend, and names its key.
import { beaconKeyOf, endpointsOf } from '../chain/networks.js';
import { UsageError } from '../rules/errors.js';
import type { Settings } from '../settings/schema.js';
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
