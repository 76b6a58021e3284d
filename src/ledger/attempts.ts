// Who was dealt a round, what each of them answered, and the one response set that is committed.
import type { EpistulaHeaders } from '../protocol/epistula.js';
import { sha256 } from '../protocol/hash.js';
import { commitBody, type Committed } from '../protocol/requests.js';
import type { Excuse, Fault } from '../rules/outcomes.js';
import { getBlob, putBlob } from './blobs.js';
import { type Db, inSlices, type Row, write } from './db.js';
import type { Serving } from './registrations.js';
import { getRound, updateRound } from './rounds.js';

export type Seat = Row<'seats'>;
export type Attempt = Seat & Row<'attempts'>;

export interface NewAttempt {
  latencyMs: number;
  excuse?: Excuse | undefined;
  answer: { body: Uint8Array; headers: EpistulaHeaders; code: string } | { fault: Fault; error: string };
}

/** Seats the miners that a round is dealt to, in sample order. */
export async function seatMiners(db: Db, roundId: number, dealt: readonly Serving[]): Promise<void> {
  const seats = dealt.map(({ id, uid, hotkey, endpoint }, position) => {
    return { round_id: roundId, uid, position, registration_id: id, hotkey, endpoint };
  });
  await inSlices(seats, (slice) => db.insertInto('seats').values(slice).execute());
}

/** In sample order. */
export function seatsOf(db: Db, roundId: number): Promise<Seat[]> {
  return db.selectFrom('seats').selectAll().where('round_id', '=', roundId).orderBy('position').execute();
}

/** In sample order. */
export function attemptsOf(db: Db, roundId: number): Promise<Attempt[]> {
  return db
    .selectFrom('seats')
    .innerJoin('attempts', (on) =>
      on.onRef('attempts.round_id', '=', 'seats.round_id').onRef('attempts.uid', '=', 'seats.uid'),
    )
    .selectAll(['seats', 'attempts'])
    .where('seats.round_id', '=', roundId)
    .orderBy('position')
    .execute();
}

/** Which of these miners have a stored attempt, and the program of each that was accepted. */
export function programsOf(db: Db, roundId: number, uids: number[]): Promise<Pick<Attempt, 'uid' | 'code_hash'>[]> {
  const attempts = db.selectFrom('attempts').select(['uid', 'code_hash']);
  return attempts.where('round_id', '=', roundId).where('uid', 'in', uids).execute();
}

export async function markFirstSent(db: Db, roundId: number, at: number): Promise<void> {
  await db
    .updateTable('seats')
    .set({ first_sent_at: at })
    .where('round_id', '=', roundId)
    .where('first_sent_at', 'is', null)
    .execute();
}

/** The first stored attempt stands. The store refuses any after the set is frozen. */
export function storeAttempt(
  db: Db,
  { round_id, uid }: Seat,
  { latencyMs, excuse, answer }: NewAttempt,
): Promise<void> {
  return write(db, async (tx) => {
    const content =
      'fault' in answer
        ? answer
        : {
            error: '',
            headers: JSON.stringify(answer.headers),
            body_hash: await putBlob(tx, round_id, answer.body),
            code_hash: await putBlob(tx, round_id, answer.code),
          };
    await tx
      .insertInto('attempts')
      .values({ round_id, uid, stored_at: Date.now(), latency_ms: latencyMs, excuse, ...content })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  });
}

/** The commit request of a round, rebuilt from its attempts. */
async function rebuildCommit(db: Db, roundId: number, challengeId: string): Promise<Buffer> {
  const attempts = await attemptsOf(db, roundId);
  if (attempts.length !== (await seatsOf(db, roundId)).length) throw new Error('Some miners have not been asked.');
  const committed: Committed[] = [];
  for (const attempt of attempts) {
    const body = attempt.body_hash ? await getBlob(db, attempt.body_hash) : Buffer.alloc(0);
    committed.push({ ...attempt, body, headers: JSON.parse(attempt.headers ?? '{}') as Record<string, string> });
  }
  return commitBody(challengeId, committed);
}

/** Returns the bytes to commit. The first call freezes them; the store refuses any others afterwards. */
export async function freezeCommit(db: Db, roundId: number, challengeId: string): Promise<Buffer> {
  const body = await rebuildCommit(db, roundId, challengeId);
  const commit_hash = sha256(body);
  if ((await getRound(db, roundId)).commit_hash !== commit_hash) {
    await updateRound(db, roundId, { commit_hash, frozen_at: Date.now(), phase: 'committing' });
  }
  return body;
}
