import { oldestUnprunedRound } from './blobs.js';
import { type Db, snapshot, write } from './db.js';
import { revokedRounds } from './revocations.js';
import { readStandings } from './scores.js';

const DAY_MS = 86_400_000;
/** A backlog is worked off over many calls, so that none holds up a round. */
const ROUNDS_PER_CALL = 100;

/**
 * Deletes the blobs of rounds that ended more than `retentionDays` ago, and returns how many rounds those were.
 * It spares a round that counts in a score or waits for a regrade or the dataset, and any blob that is used elsewhere.
 */
export async function pruneBlobs(db: Db, retentionDays: number): Promise<number> {
  const oldest = await oldestUnprunedRound(db);
  if (oldest === undefined) return 0;
  const old = await db
    .selectFrom('rounds')
    .select('id')
    .where('id', '>=', oldest)
    .where('ended_at', '<', Math.max(0, Math.round(Date.now() - retentionDays * DAY_MS)))
    .where(({ exists, selectFrom }) =>
      exists(selectFrom('blob_uses').select('hash').whereRef('round_id', '=', 'rounds.id')),
    )
    .where((eb) => eb('scored_at', 'is', null).or('exported_at', 'is not', null))
    .orderBy('id')
    .execute();
  if (old.length === 0) return 0;

  // A regrade moves a round from the second list to the first, and must not do so between the two reads.
  const needed = await snapshot(db, async (tx) => {
    const counting = (await readStandings(tx)).flatMap(({ window }) => window.map(({ round_id }) => round_id));
    return new Set([...counting, ...(await revokedRounds(tx))]);
  });
  const due = old.filter(({ id }) => !needed.has(id)).slice(0, ROUNDS_PER_CALL);
  for (const { id } of due) {
    await write(db, async (tx) => {
      await tx
        .deleteFrom('blobs')
        .where('hash', 'in', tx.selectFrom('blob_uses').select('hash').where('round_id', '=', id))
        .where(({ not, exists, selectFrom }) =>
          not(
            exists(
              selectFrom('blob_uses').select('hash').whereRef('hash', '=', 'blobs.hash').where('round_id', '<>', id),
            ),
          ),
        )
        .execute();
      await tx.deleteFrom('blob_uses').where('round_id', '=', id).execute();
    });
  }
  return due.length;
}
