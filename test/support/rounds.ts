// Writes rounds straight into a ledger, for tests of what reads it.
import { createHash } from 'node:crypto';
import { seatMiners, seatsOf, storeAttempt, freezeCommit, markFirstSent } from '../../src/ledger/attempts.js';
import { putBlob } from '../../src/ledger/blobs.js';
import type { Db } from '../../src/ledger/db.js';
import { scoreRound } from '../../src/ledger/observations.js';
import { isServing, openRegistrations, syncRegistrations } from '../../src/ledger/registrations.js';
import { getRound, latestRounds, openRound, updateRound } from '../../src/ledger/rounds.js';
import { journalVerdicts } from '../../src/ledger/runs.js';
import { type Case, writeSuite } from '../../src/protocol/cases.js';
import { sign } from '../../src/protocol/epistula.js';
import { requestId } from '../../src/protocol/hash.js';
import { Hotkey } from '../../src/protocol/hotkey.js';
import type { Excuse, Fault } from '../../src/rules/outcomes.js';
import type { CaseStatus } from '../../src/rules/verdict.js';

export const hotkeyNamed = (name: string) => Hotkey.fromSeed(createHash('sha256').update(name).digest());

let block = 0;

/** Registers a hotkey at each uid, in order. All serve, unless `serving` lists the uids that do. */
export function register(db: Db, hotkeys: string[], serving?: number[]) {
  const endpoint = (uid: number) => ((serving?.includes(uid) ?? true) ? `http://127.0.0.2:${1000 + uid}` : null);
  return syncRegistrations(
    db,
    ++block,
    hotkeys.map((hotkey, uid) => ({ uid, hotkey, endpoint: endpoint(uid) })),
  );
}

export interface Play {
  uid: number;
  /** By default every case passes. */
  statuses?: CaseStatus[];
  detail?: string;
  code?: string;
  rawResponse?: string;
  latencyMs?: number;
  fault?: Fault;
  error?: string;
  excuse?: Excuse;
  /** Another implementation than the round's. */
  gradedBy?: string;
}

const CASES: Case[] = [1, 2, 3].map((n) => ({ args: `[${n}]`, kwargs: '{}', expected: String(2 * n) }));

/** Plays the next round among registered miners, and scores it unless told not to. `lease` overrides lease fields. */
export async function playRound(
  db: Db,
  plays: Play[],
  { lease = {}, tests = CASES, implementationId = 'vim_test', score = true } = {},
) {
  const id = ((await latestRounds(db, 1))[0]?.id ?? 0) + 1;
  await openRound(db, id);
  const leased = { challenge_id: `c${id}`, problem_id: `p${id}`, statement: 'Double it.', entrypoint: 'f', ...lease };
  const registrations = await openRegistrations(db);
  const dealt = plays.map(({ uid }) => registrations.filter(isServing).find((r) => r.uid === uid)!);
  await seatMiners(db, id, dealt);
  await markFirstSent(db, id, Date.now());
  await updateRound(db, id, {
    challenge_id: leased.challenge_id,
    problem_id: leased.problem_id,
    language: 'python',
    lease_hash: await putBlob(db, id, JSON.stringify(leased)),
    implementation_id: implementationId,
    dealt_at: Date.now(),
    deadline_s: 300,
    num_dealt: plays.length,
    absent: JSON.stringify(registrations.filter((r) => !isServing(r)).map((r) => r.id)),
  });

  const codeOf = (play: Play) => play.code ?? `def f(n):\n    return 2 * n  # ${play.uid}\n`;
  for (const [index, seat] of (await seatsOf(db, id)).entries()) {
    const { latencyMs = 1000, excuse, fault, error = `<${fault}>`, rawResponse = '' } = plays[index]!;
    const code = codeOf(plays[index]!);
    const problem_id = requestId(leased.challenge_id, seat.uid, seat.hotkey);
    const body = Buffer.from(JSON.stringify({ problem_id, code, raw_response: rawResponse }));
    const answer = fault ? { fault, error } : { body, code, headers: sign(hotkeyNamed('miner'), body, 'validator') };
    await storeAttempt(db, seat, { latencyMs, excuse, answer });
  }
  await freezeCommit(db, id, leased.challenge_id);
  const suiteHash = await putBlob(db, id, writeSuite({ entrypoint: leased.entrypoint, tests }));
  const revealed = {
    committed_at: Date.now(),
    revealed_at: Date.now(),
    suite_hash: suiteHash,
    num_tests: tests.length,
  };
  await updateRound(db, id, { ...revealed, phase: 'grading' });

  for (const play of plays.filter(({ fault }) => !fault)) {
    const verdict = {
      statuses: play.statuses ?? tests.map(() => 'passed' as const),
      numTests: tests.length,
      detail: play.detail,
    };
    const codeHash = await putBlob(db, id, codeOf(play));
    await journalVerdicts(db, [
      {
        roundId: id,
        grading: 1,
        uid: play.uid,
        implementationId: play.gradedBy ?? implementationId,
        backend: 'docker',
        codeHash,
        suiteHash,
        verdict,
      },
    ]);
  }
  return score ? scoreRound(db, { roundId: id, grading: 1 }) : getRound(db, id);
}
