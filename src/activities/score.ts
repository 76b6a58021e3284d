// Step 8, and the other ways out of a round. These need only the ledger, so regrades use them too.
import type { Db } from '../ledger/db.js';
import { entriesOf, type Entry, scoreRound } from '../ledger/observations.js';
import { getRound, openRound } from '../ledger/rounds.js';
import type { Grading } from '../ledger/runs.js';
import { shortKey } from '../reports/format.js';
import type { Outcome } from '../rules/outcomes.js';
import type { Log } from '../settings/log.js';
import { builtinFor, type Pin, readyPin } from './pin.js';
import { end, type Ended, retryQuietly } from './validator.js';

export interface Scored {
  summary: string;
  /** A header and a line for each dealt miner, in aligned columns. */
  verdicts: string[];
}

export interface ScoreActivities {
  /** Fails, to be tried again, until a grader is ready. Without `pinned` it waits for the current implementation. */
  awaitGrader(input: { roundId: number; pinned?: string | undefined }): Promise<Pin>;
  score(grading: Grading): Promise<Scored>;
  endRound(input: { roundId: number; outcome: Outcome; reason: string }): Promise<Ended>;
}

export function scoreActivities({ db, log }: { db: Db; log: Log }): ScoreActivities {
  return {
    async awaitGrader({ roundId, pinned }) {
      const pin = await readyPin(db, builtinFor(await getRound(db, roundId)), pinned);
      if (!pin) throw retryQuietly('no grader is ready');
      return pin;
    },

    async score(grading) {
      const summary = (await scoreRound(db, grading)).reason ?? '';
      log.info({ round: grading.roundId, outcome: 'scored', grading: grading.grading }, summary);
      return { summary, verdicts: verdictTable(await entriesOf(db, grading)) };
    },

    async endRound({ roundId, ...failure }) {
      await openRound(db, roundId);
      return end({ db, log }, roundId, failure);
    },
  };
}

/** Narrow enough for the result pane of the Temporal UI. */
const WIDTHS = [5, 16, 17, 10, 7];

function verdictTable(entries: Entry[]): string[] {
  const rows = entries
    .toSorted((a, b) => a.uid - b.uid)
    .map(({ uid, hotkey, run, fault, excuse, latency_ms, payment }) => [
      uid,
      shortKey(hotkey),
      fault ?? run?.reason,
      run ? `${run.num_passed}/${run.num_run}` : '',
      Math.round(latency_ms),
      payment === null ? `excused: ${excuse}` : payment.toFixed(4),
    ]);
  return [['uid', 'hotkey', 'verdict', 'passed', 'ms', 'payment'], ...rows].map((cells) =>
    cells.map((cell, column) => String(cell).padEnd(WIDTHS[column] ?? 0)).join(''),
  );
}
