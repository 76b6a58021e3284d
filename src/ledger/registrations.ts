import { type Db, inSlices, type Row, write } from './db.js';
import { readIdentity } from './identity.js';

export type Registration = Row<'registrations'>;

export type Serving = Registration & { endpoint: string };

export const isServing = (registration: Registration): registration is Serving => registration.endpoint !== null;

export interface Holder {
  uid: number;
  hotkey: string;
  /** Null when it is not serving. */
  endpoint: string | null;
}

export function openRegistrations(db: Db): Promise<Registration[]> {
  return db.selectFrom('registrations').selectAll().where('closed_at', 'is', null).orderBy('uid').execute();
}

/** Brings the registrations in line with a metagraph. A changed hotkey or a vanished uid closes one for good. */
export function syncRegistrations(db: Db, block: number, holders: readonly Holder[]): Promise<Registration[]> {
  return write(db, async (tx) => {
    const open = await openRegistrations(tx);
    // A lagging node would show a uid's former hotkey, and so wipe the history of its present one.
    if (block < ((await readIdentity(tx)).synced_block ?? 0)) return open;

    const unmatched = new Map(holders.map((holder) => [holder.uid, holder]));
    for (const { id, uid, hotkey, endpoint } of open) {
      const holder = unmatched.get(uid);
      const update = tx.updateTable('registrations').where('id', '=', id);
      if (holder?.hotkey !== hotkey) {
        await update.set({ closed_at: Date.now(), endpoint: null }).execute();
        continue;
      }
      unmatched.delete(uid);
      if (holder.endpoint !== endpoint) await update.set({ endpoint: holder.endpoint }).execute();
    }

    const last = await tx.selectFrom('registrations').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
    const rows = [...unmatched.values()].map(({ uid, hotkey, endpoint }, index) => {
      return { id: (last?.id ?? 0) + index + 1, uid, hotkey, endpoint, opened_at: Date.now() };
    });
    await inSlices(rows, (slice) => tx.insertInto('registrations').values(slice).execute());
    await tx.updateTable('ledger').set({ synced_block: block }).execute();
    return openRegistrations(tx);
  });
}
