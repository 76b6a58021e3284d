// Step 7, on a grader: run one batch of programs, and journal each verdict as it lands.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { programsOf } from '../ledger/attempts.js';
import { getBlob } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { getRound, type Round, suiteOf } from '../ledger/rounds.js';
import { type Grading, type Run, runsOf } from '../ledger/runs.js';
import type { Suite } from '../protocol/cases.js';
import { casesByStatus, type Result, summarise, type Verdict } from '../rules/verdict.js';
import type { Log } from '../settings/log.js';
import type { Grader } from '../verifiers/builtin/grader.js';
import { Journal } from './journal.js';
import { requireAuthority } from './pin.js';
import { stagedAs, Staging } from './staging.js';

export interface Batch extends Grading {
  implementationId: string;
  uids: number[];
}

export interface BatchResult {
  programs: { uid: number; result: Result; cases: Record<string, string> }[];
  /** The sandbox failed its probe, so some programs have no verdict. */
  unhealthy?: true;
}

export interface GradingActivities {
  /** Returns at once, with the queue on which this worker can be reached for these programs. */
  stage(input: { roundId: number; uids: number[] }): Promise<string>;
  grade(batch: Batch): Promise<BatchResult>;
}

export interface GraderParts {
  db: Db;
  grader: Grader;
  ownQueue: string;
  /** Labels for the dataset need every case run. */
  allCases: boolean;
  /** Probes the sandbox and tells the ledger. Resolves to whether it works. */
  probe(): Promise<boolean>;
  /** How long a failing probe is tried again: enough for a Docker daemon to restart. */
  probePatienceMs: number;
  log: Log;
  stopping: AbortSignal;
}

interface Program {
  uid: number;
  codeHash: string;
  code: string;
}

export function gradingActivities(parts: GraderParts): GradingActivities {
  const { db, grader, allCases, log } = parts;
  const staging = new Staging(parts);
  // A round's batches share one suite, so that its cases are read and encoded once.
  let cached: { hash: string | null; suite: Promise<Suite> } | undefined;
  const suiteFor = (round: Round): Promise<Suite> => {
    if (cached?.hash !== round.suite_hash) cached = { hash: round.suite_hash, suite: suiteOf(db, round) };
    cached.suite.catch(() => (cached = undefined));
    return cached.suite;
  };

  async function sandboxWorks(signal: AbortSignal): Promise<boolean> {
    const giveUpAt = performance.now() + parts.probePatienceMs;
    while (!(await parts.probe())) {
      if (performance.now() > giveUpAt) return false;
      await sleep(1000, undefined, { signal });
    }
    return true;
  }

  /** Resolves to false if the sandbox is broken. */
  async function gradeAll(batch: Batch, programs: Program[], journal: Journal, signal: AbortSignal): Promise<boolean> {
    const round = await getRound(db, batch.roundId);
    const suite = await suiteFor(round);
    const keep = ({ uid, codeHash }: Program, verdict: Verdict): void =>
      journal.add({
        ...batch,
        uid,
        codeHash,
        suiteHash: round.suite_hash ?? '',
        backend: grader.backend.name,
        verdict,
      });
    /** Journals the verdicts that need no probe, and returns the rest. */
    const run = async (some: Program[]): Promise<[Program, Verdict][]> => {
      const errors = some.map(async (program): Promise<[Program, Verdict][]> => {
        const options = { stagedAs: stagedAs(batch.roundId, program.uid), allCases, signal };
        const verdict = await grader.grade(program.code, suite, options);
        if (summarise(verdict).result === 'error') return [[program, verdict]];
        keep(program, verdict);
        return [];
      });
      return (await Promise.all(errors)).flat();
    };

    // An error is the candidate's only if it recurs in a new sandbox, between two probes that pass.
    let errors = await run(programs);
    for (let reruns = 0; errors.length > 0; reruns++) {
      log.warn({ round: batch.roundId, uids: errors.map(([{ uid }]) => uid) }, 'Sandbox errors; probing');
      if (reruns > 0 && (await parts.probe())) break;
      if (reruns === MAX_RERUNS || !(await sandboxWorks(signal))) return false;
      errors = await run(errors.map(([program]) => program));
    }
    for (const [program, verdict] of errors) keep(program, verdict);
    return true;
  }

  return {
    async stage({ roundId, uids }) {
      staging.add(roundId, uids);
      return parts.ownQueue;
    },

    async grade(batch) {
      const signal = Context.current().cancellationSignal;
      setMaxListeners(0, signal);
      await requireAuthority(db, batch.implementationId);
      staging.forget(batch.roundId, batch.uids);
      const journalled = await runsOf(db, batch, batch.uids);
      const programs: Program[] = [];
      for (const { uid, code_hash } of await programsOf(db, batch.roundId, batch.uids)) {
        if (!code_hash || journalled.has(uid)) continue;
        programs.push({ uid, codeHash: code_hash, code: (await getBlob(db, code_hash)).toString() });
      }
      const journal = new Journal(db, batch.implementationId);
      const healthy = await gradeAll(batch, programs, journal, signal).finally(() => journal.flush());
      const runs = [...(await runsOf(db, batch, batch.uids)).values()];
      return { programs: runs.map(rowOf), ...(!healthy && { unhealthy: true }) };
    },
  };
}

/** A sandbox that keeps breaking and recovering counts as broken. */
const MAX_RERUNS = 3;

const rowOf = ({ uid, result, marks }: Run): BatchResult['programs'][number] => ({
  uid: uid ?? -1,
  result,
  cases: casesByStatus(marks ?? ''),
});
