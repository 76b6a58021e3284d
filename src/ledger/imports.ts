import { UsageError } from '../rules/errors.js';
import { type Db, inSlices, type Row, write } from './db.js';
import { readIdentity } from './identity.js';
import { openRegistrations, syncRegistrations } from './registrations.js';

export interface History {
  uid: number;
  hotkey: string;
  /** Oldest first. */
  entries: { observedAt: number; payment: number }[];
}

export interface Imported {
  miners: number;
  observations: number;
  /** The uids that the ledger already knows under another hotkey, or not at all. */
  skipped_uids: number[];
}

export async function hasHistory(db: Db): Promise<boolean> {
  if ((await readIdentity(db)).imported_at !== null) return true;
  return (await db.selectFrom('observations').select('round_id').limit(1).executeTakeFirst()) !== undefined;
}

/** Takes over another validator's history, whole or not at all, and only into a ledger that has none. */
export function importHistories(db: Db, histories: readonly History[]): Promise<Imported> {
  return write(db, async (tx) => {
    if (await hasHistory(tx)) {
      throw new UsageError('This ledger already has a score history, so nothing was imported. Use a new --data-dir.');
    }
    // Before the first sync the file says who holds each uid. That sync then closes any that changed hands.
    const holders = histories.map(({ uid, hotkey }) => ({ uid, hotkey, endpoint: null }));
    if ((await readIdentity(tx)).synced_block === null) await syncRegistrations(tx, 0, holders);
    const open = new Map((await openRegistrations(tx)).map((registration) => [registration.uid, registration]));

    const observed = histories.filter(({ entries }) => entries.length > 0);
    const rows: Row<'observations'>[] = [];
    const skipped: number[] = [];
    for (const { uid, hotkey, entries } of observed) {
      const registration = open.get(uid);
      if (registration?.hotkey !== hotkey) {
        skipped.push(uid);
        continue;
      }
      for (const [index, { observedAt, payment }] of entries.entries()) {
        rows.push({
          registration_id: registration.id,
          round_id: index - entries.length,
          grading: 1,
          payment,
          reason: 'imported',
          observed_at: observedAt,
        });
      }
    }
    await inSlices(rows, (slice) => tx.insertInto('observations').values(slice).execute());
    await tx.updateTable('ledger').set({ imported_at: Date.now() }).execute();
    return { miners: observed.length - skipped.length, observations: rows.length, skipped_uids: skipped };
  });
}
