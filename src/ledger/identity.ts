import { UsageError } from '../rules/errors.js';
import { type Names, names } from '../rules/names.js';
import { type Db, type Row, write } from './db.js';

export function readIdentity(db: Db): Promise<Row<'ledger'>> {
  return db.selectFrom('ledger').selectAll().executeTakeFirstOrThrow();
}

export async function namesOf(db: Db): Promise<Names> {
  return names((await readIdentity(db)).id);
}

export interface Binding {
  genesis_hash: string;
  netuid: number;
  hotkey: string;
}

const SETTING: Record<keyof Binding, string> = {
  genesis_hash: 'SUBTENSOR_NETWORK',
  netuid: 'NETUID',
  hotkey: 'WALLET_HOTKEY',
};

/** Throws if the ledger is bound to another chain, subnet or hotkey. */
export function checkBinding(bound: Row<'ledger'>, binding: Binding): void {
  for (const [field, setting] of Object.entries(SETTING) as [keyof Binding, string][]) {
    if (bound[field] === null || bound[field] === binding[field]) continue;
    throw new UsageError(
      `${setting}: this ledger belongs to ${field} ${bound[field]}, not ${binding[field]}. Use another --data-dir.`,
    );
  }
}

/** Scores mean nothing on another subnet, so the first run binds the ledger for good. */
export function bindLedger(db: Db, binding: Binding): Promise<void> {
  return write(db, async (tx) => {
    checkBinding(await readIdentity(tx), binding);
    await tx.updateTable('ledger').set(binding).execute();
  });
}
