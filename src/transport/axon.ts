import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/**
 * Where a miner is called, or null if it is not serving. Anyone can announce any address, so only public ones are
 * dialled: the rest would let a miner reach into the validator's own network.
 */
export function endpointOf(axon: { ip: string; port: number } | undefined, allowPrivate: boolean): string | null {
  if (!axon?.port || !ipaddr.isValid(axon.ip)) return null;
  const ip = ipaddr.parse(axon.ip);
  const isPublic = ip.range() === 'unicast' && (ip.kind() === 'ipv4' || ip.match(GLOBAL_IPV6));
  if (ip.range() === 'unspecified' || !(isPublic || allowPrivate)) return null;
  return `http://${ip.kind() === 'ipv6' ? `[${ip.toString()}]` : ip.toString()}:${axon.port}`;
}
