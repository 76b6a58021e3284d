import type { Metagraph } from '../chain/metagraph.js';
import { type Registration, syncRegistrations } from '../ledger/registrations.js';
import { endpointOf } from '../transport/axon.js';
import type { Validator } from './validator.js';

/** Brings the ledger's registrations in line with the chain. We never deal to ourselves. */
export async function refreshRegistrations(
  { db, chain, settings, hotkey: ours }: Pick<Validator, 'db' | 'chain' | 'settings' | 'hotkey'>,
  metagraph?: Metagraph,
): Promise<Registration[]> {
  const { block, neurons } = metagraph ?? (await chain.metagraph());
  const holders = neurons.map(({ uid, hotkey, axon }) => {
    return { uid, hotkey, endpoint: hotkey === ours.address ? null : endpointOf(axon, settings.ALLOW_PRIVATE_AXONS) };
  });
  return syncRegistrations(db, block, holders);
}
