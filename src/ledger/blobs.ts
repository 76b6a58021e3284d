import { deflateSync, inflateSync } from 'node:zlib';
import { sha256 } from '../protocol/hash.js';
import { type Db, write } from './db.js';

/** The owner of blobs that belong to no round. They are never pruned. */
export const REGISTRY = 0;

/** Stores content under its SHA-256, on behalf of a round or the registry. */
export function putBlob(db: Db, roundId: number, content: Uint8Array | string): Promise<string> {
  const hash = sha256(content);
  return write(db, async (tx) => {
    if (!(await tx.selectFrom('blobs').select('hash').where('hash', '=', hash).executeTakeFirst())) {
      const compressed = deflateSync(content, { level: 1 });
      await tx
        .insertInto('blobs')
        .values({ hash, size: Buffer.byteLength(content), compressed })
        .execute();
    }
    await tx
      .insertInto('blob_uses')
      .values({ round_id: roundId, hash })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return hash;
  });
}

/** Undefined once pruned. Damage is an error, so that it can never be graded as a miner's work. */
export async function findBlob(db: Db, hash: string): Promise<Buffer | undefined> {
  const row = await db.selectFrom('blobs').select('compressed').where('hash', '=', hash).executeTakeFirst();
  const content = row && inflateSync(row.compressed);
  if (content && sha256(content) !== hash) throw new Error(`Blob ${hash} is damaged.`);
  return content;
}

export async function getBlob(db: Db, hash: string | null): Promise<Buffer> {
  const content = hash === null ? undefined : await findBlob(db, hash);
  if (!content) throw new Error(`The ledger does not hold blob ${hash}; it may have been pruned.`);
  return content;
}

/** No earlier round has any evidence left. */
export async function oldestUnprunedRound(db: Db): Promise<number | undefined> {
  const uses = db.selectFrom('blob_uses').select('round_id').where('round_id', '>', REGISTRY);
  return (await uses.orderBy('round_id').limit(1).executeTakeFirst())?.round_id;
}
