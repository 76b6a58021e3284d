// Starts a sandbox for each program as it arrives, while other miners are still solving. It only saves time.
import { setTimeout as sleep } from 'node:timers/promises';
import { programsOf } from '../ledger/attempts.js';
import { getBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { getRound } from '../ledger/rounds.js';
import { messageOf } from '../rules/errors.js';
import type { Log } from '../settings/log.js';
import type { Grader } from '../verifiers/builtin/grader.js';

const ARRIVAL_POLL_MS = 100;
const END_POLL_MS = 500;

export const stagedAs = (roundId: number, uid: number | ''): string => `${roundId}/${uid}`;

/** All of a round's batches on one grader share one watch of the ledger. */
export class Staging {
  readonly #awaited = new Map<number, Set<number>>();

  constructor(private readonly parts: { db: Db; grader: Grader; log: Log; stopping: AbortSignal }) {}

  add(roundId: number, uids: number[]): void {
    const watched = this.#awaited.get(roundId);
    if (watched) return uids.forEach((uid) => watched.add(uid));
    const { grader, log, stopping } = this.parts;
    const awaited = new Set(uids);
    this.#awaited.set(roundId, awaited);
    this.#watch(roundId, awaited)
      .catch(
        (error: unknown) => stopping.aborted || log.warn({ round: roundId }, `Staging stopped: ${messageOf(error)}`),
      )
      .finally(() => {
        this.#awaited.delete(roundId);
        grader.unstage(stagedAs(roundId, ''));
      });
  }

  /** These are being graded now, so it is too late to stage them. */
  forget(roundId: number, uids: number[]): void {
    for (const uid of uids) this.#awaited.get(roundId)?.delete(uid);
  }

  async #watch(roundId: number, awaited: Set<number>): Promise<void> {
    const { db, grader, stopping } = this.parts;
    while (!(await getRound(db, roundId)).outcome) {
      for (const { uid, code_hash } of awaited.size > 0 ? await programsOf(db, roundId, [...awaited]) : []) {
        const code = code_hash && (await getBlob(db, code_hash)).toString();
        if (awaited.delete(uid) && code !== null) void grader.stage(stagedAs(roundId, uid), code);
      }
      await sleep(awaited.size > 0 ? ARRIVAL_POLL_MS : END_POLL_MS, undefined, { signal: stopping });
    }
  }
}
