import { randomBytes } from 'node:crypto';
import type { Updateable } from 'kysely';
import { readSuite, type Suite } from '../protocol/cases.js';
import { decodeMessage } from '../protocol/decode.js';
import { Lease } from '../protocol/messages.js';
import type { Outcome } from '../rules/outcomes.js';
import { printable } from '../rules/text.js';
import { getBlob } from './blobs.js';
import { type Db, type Row, write } from './db.js';
import type { Tables } from './schema/index.js';

export type Round = Row<'rounds'>;

export function getRound(db: Db, id: number): Promise<Round> {
  return db
    .selectFrom('rounds')
    .selectAll()
    .where('id', '=', id)
    .executeTakeFirstOrThrow(() => new Error(`There is no round ${id}.`));
}

/** Finds a round by its number or its challenge id. */
export async function findRound(db: Db, name: string): Promise<Round | undefined> {
  const rounds = db.selectFrom('rounds').selectAll();
  const numbered = /^\d{1,9}$/.test(name) ? await rounds.where('id', '=', Number(name)).executeTakeFirst() : undefined;
  return numbered ?? rounds.where('challenge_id', '=', name).executeTakeFirst();
}

export async function namedRound(db: Db, name: string): Promise<Round> {
  const round = await findRound(db, name);
  if (!round) throw new Error(`There is no round ${printable(name)}. \`assay rounds list\` names them.`);
  return round;
}

/** Newest first. */
export function latestRounds(db: Db, limit: number): Promise<Round[]> {
  return db.selectFrom('rounds').selectAll().orderBy('id', 'desc').limit(limit).execute();
}

/** The rounds that are open, or whose history is still only in Temporal. */
export function unarchivedRounds(db: Db): Promise<Round[]> {
  return db.selectFrom('rounds').selectAll().where('history_hash', 'is', null).orderBy('id').execute();
}

export async function updateRound(db: Db, id: number, values: Updateable<Tables['rounds']>): Promise<void> {
  await db.updateTable('rounds').set(values).where('id', '=', id).execute();
}

/** The service may have issued a challenge without our hearing of it. */
const UNDECIDED: (Outcome | null)[] = ['unavailable', 'unreachable', 'abandoned', null];

/** Makes the lease's request id durable before it is sent. An id is kept until the service answers it definitely. */
export function openRound(db: Db, id: number): Promise<Round> {
  return write(db, async (tx) => {
    const [last] = await latestRounds(tx, 1);
    if (!last || last.id < id) {
      const undecided = last && !last.lease_hash && UNDECIDED.includes(last.outcome);
      const lease_request_id = undecided ? last.lease_request_id : randomBytes(16).toString('hex');
      await tx.insertInto('rounds').values({ id, opened_at: Date.now(), phase: 'leasing', lease_request_id }).execute();
    }
    return getRound(tx, id);
  });
}

/** The first outcome stands, and is returned. */
export async function endRound(db: Db, id: number, outcome: Outcome, reason: string): Promise<Outcome> {
  await db
    .updateTable('rounds')
    .set({ phase: 'ended', outcome, reason: printable(reason, 400), ended_at: Date.now() })
    .where('id', '=', id)
    .where('outcome', 'is', null)
    .execute();
  return (await getRound(db, id)).outcome ?? outcome;
}

export async function leaseOf(db: Db, round: Round): Promise<Lease> {
  const lease = decodeMessage(Lease, await getBlob(db, round.lease_hash));
  if (!lease.ok) throw new Error(`The lease of round ${round.id} is unreadable: ${lease.problem}`);
  return lease.value;
}

export async function suiteOf(db: Db, round: Round): Promise<Suite> {
  return readSuite((await getBlob(db, round.suite_hash)).toString());
}

/** Newest first. */
export function latestScoredRounds(db: Db, limit: number): Promise<Round[]> {
  return db
    .selectFrom('rounds')
    .selectAll()
    .where('scored_at', 'is not', null)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}
