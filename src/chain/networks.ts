import { UsageError } from '../rules/errors.js';
import type { Settings } from '../settings/schema.js';
import { QUICKNET_KEY } from './timelock.js';

export type ChainSettings = Pick<
  Settings,
  'NETUID' | 'SUBTENSOR_NETWORK' | 'SUBTENSOR_CHAIN_ENDPOINT' | 'DRAND_PUBLIC_KEY'
>;

export const MAINNET_GENESIS = '0x2f0555cc76fc2840a25a6ea3b9637146806f1f44b090c175ffde2a7e5ab36c03';

const NETWORKS = new Map([
  ['finney', 'wss://entrypoint-finney.opentensor.ai:443,wss://lite.chain.opentensor.ai:443'],
  ['test', 'wss://test.finney.opentensor.ai:443'],
  ['archive', 'wss://archive.chain.opentensor.ai:443'],
  ['latent-lite', 'wss://lite.sub.latent.to:443'],
  ['local', 'ws://127.0.0.1:9944'],
]);

/** In the order that they are tried. */
export function endpointsOf({
  SUBTENSOR_NETWORK: network = '',
  SUBTENSOR_CHAIN_ENDPOINT: given,
}: ChainSettings): string[] {
  const endpoints = (given ?? NETWORKS.get(network) ?? network).split(/[\s,]+/).filter(Boolean);
  if (endpoints.length > 0 && endpoints.every((url) => /^wss?:\/\//.test(url) && URL.canParse(url))) return endpoints;
  throw new UsageError(
    given
      ? 'SUBTENSOR_CHAIN_ENDPOINT: must be one or more ws:// or wss:// URLs, separated by commas.'
      : `SUBTENSOR_NETWORK: must be one of ${[...NETWORKS.keys()].join(', ')}, or a ws:// or wss:// URL.`,
  );
}

/** Another key would make every commit unreadable, or readable early, so only a local chain may have one. */
export function beaconKeyOf(settings: ChainSettings, genesisHash?: string): string {
  if (!settings.DRAND_PUBLIC_KEY) return QUICKNET_KEY;
  const named = settings.SUBTENSOR_NETWORK !== 'local' && NETWORKS.has(settings.SUBTENSOR_NETWORK ?? '');
  const loopback = endpointsOf(settings).every((url) =>
    /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname),
  );
  if (loopback && !named && genesisHash !== MAINNET_GENESIS) return settings.DRAND_PUBLIC_KEY;
  throw new UsageError('DRAND_PUBLIC_KEY: is for a local chain only. Remove it on a public network.');
}
