// Times are Unix milliseconds. A `_hash` names a blob unless it says otherwise.
import type { Generated } from 'kysely';
import type { Language } from '../../protocol/messages.js';
import type { Excuse, Fault, Outcome, Phase } from '../../rules/outcomes.js';
import type { CaseStatus, Result } from '../../rules/verdict.js';
import { appendOnly, changes, type Dialect, execute, type Migrating, refuse, rewrites } from './guards.js';

/** Why an observation is what it is. */
export type Reason = CaseStatus | Fault | 'not_serving' | 'imported';

export interface RoundTables {
  /** One row. */
  ledger: {
    id: string;
    created_at: number;
    genesis_hash: string | null;
    netuid: number | null;
    hotkey: string | null;
    /** The block of the newest metagraph that `registrations` reflects. */
    synced_block: number | null;
    /** When a score file was imported. */
    imported_at: number | null;
  };
  blobs: { hash: string; size: number; compressed: Buffer };
  /** Round 0 stands for the registry, whose blobs are never pruned. */
  blob_uses: { round_id: number; hash: string };
  registrations: {
    id: number;
    uid: number;
    hotkey: string;
    opened_at: number;
    closed_at: number | null;
    /** `http://ip:port` while it is serving. */
    endpoint: string | null;
  };
  rounds: {
    id: number;
    opened_at: number;
    lease_request_id: string;
    phase: Phase;
    outcome: Outcome | null;
    /** One printable line, which may quote the service. */
    reason: string | null;
    ended_at: number | null;
    /** The two ids are made printable; the lease blob has them exactly. */
    challenge_id: string | null;
    problem_id: string | null;
    language: Language | null;
    lease_hash: string | null;
    expires_at: number | null;
    implementation_id: string | null;
    dealt_at: number | null;
    deadline_s: number | null;
    /** No miner is waited for after this, so that there is time to commit. */
    ask_until: number | null;
    /** JSON: the registrations that were not serving at the deal and get a zero if they have a history. */
    absent: string | null;
    /** The hash of the frozen commit request. Not a blob: the attempts rebuild its bytes. */
    commit_hash: string | null;
    frozen_at: number | null;
    receipt_hash: string | null;
    committed_at: number | null;
    /** The hidden cases, as `writeSuite` gives them. */
    suite_hash: string | null;
    num_tests: number | null;
    revealed_at: number | null;
    /** JSON: the hashes that the hotkey signed. */
    evidence: string | null;
    evidence_signature: string | null;
    /** Which grading counts: 1 when first scored, higher after a regrade. */
    grading: number | null;
    /** When it was first scored. */
    scored_at: number | null;
    num_dealt: number | null;
    num_passed: number | null;
    history_hash: string | null;
    /** JSON: where the dataset's shards ended before this round's first line was written. */
    export_from: string | null;
    exported_at: number | null;
  };
  /** The miners that a round was dealt to, in sample order. */
  seats: {
    round_id: number;
    uid: number;
    position: number;
    registration_id: number;
    hotkey: string;
    endpoint: string;
    first_sent_at: number | null;
  };
  attempts: {
    round_id: number;
    uid: number;
    stored_at: number;
    latency_ms: number;
    /** Null for an accepted response. */
    fault: Fault | null;
    /** The text that is committed; empty for an accepted response. */
    error: string;
    excuse: Excuse | null;
    /** JSON: the six Epistula headers. */
    headers: string | null;
    body_hash: string | null;
    code_hash: string | null;
  };
  /** Verification runs. Those that graded a round's program also have the columns from `round_id` on. */
  runs: {
    id: string;
    implementation_id: string;
    backend: string;
    /** JSON: `{artifacts: {role: hash}, reference: {key: hash}}`. */
    inputs: string;
    result: Result;
    score: number | null;
    /** JSON: `{path: hash}`. */
    evidence: string;
    /** A code: for a built-in, the status of the first failed case. */
    reason: string | null;
    created_at: number;
    revoked_at: number | null;
    revoked_reason: string | null;
    round_id: number | null;
    grading: number | null;
    uid: number | null;
    num_passed: number | null;
    num_run: number | null;
    marks: string | null;
  };
  observations: {
    registration_id: number;
    /** Imported history has negative ids, so that it sorts before every round. */
    round_id: number;
    grading: number;
    payment: number;
    reason: Reason;
    observed_at: number;
  };
  /** A view: the observations that are neither superseded nor in a round with a revoked run. */
  counted_observations: RoundTables['observations'];
  /** Each grader's last word on each of its built-ins. */
  graders: {
    worker_id: string;
    language: Language;
    host: string;
    backend: string;
    content_hash: string;
    /** Null while its sandbox works. */
    problem: string | null;
    seen_at: number;
  };
  /** One row: what the `rounds` workflow is waiting for. */
  pacing: { id: Generated<number>; next_lease_at: number; why: string; updated_at: number };
  /** One row while the validator runs: what only its own process can measure. */
  vitals: {
    id: Generated<number>;
    host: string;
    started_at: number;
    seen_at: number;
    dry_run: 0 | 1;
    status_url: string;
    temporal_url: string | null;
    /** Null while Temporal answers and every queue is polled. */
    polling_problem: string | null;
    /** How far the problem service's clock is ahead of ours. */
    clock_skew_ms: number | null;
    free_bytes: number;
  };
}

const TABLES = (bytes: string): string => `
  create table ledger (
    id text primary key, created_at bigint not null,
    genesis_hash text, netuid integer, hotkey text, synced_block bigint, imported_at bigint);

  create table blobs (hash text primary key, size integer not null, compressed ${bytes} not null);
  create table blob_uses (round_id integer not null, hash text not null, primary key (round_id, hash));
  create index blob_uses_by_hash on blob_uses (hash);

  create table registrations (
    id integer primary key, uid integer not null, hotkey text not null,
    opened_at bigint not null, closed_at bigint, endpoint text);
  create unique index registrations_open on registrations (uid) where closed_at is null;

  create table rounds (
    id integer primary key, grading integer, opened_at bigint not null, lease_request_id text not null,
    phase text not null, outcome text, reason text, ended_at bigint,
    challenge_id text unique, problem_id text, language text, lease_hash text, expires_at bigint,
    implementation_id text, dealt_at bigint, deadline_s double precision, ask_until bigint,
    commit_hash text, frozen_at bigint, receipt_hash text, committed_at bigint,
    suite_hash text, num_tests integer, revealed_at bigint,
    scored_at bigint, num_dealt integer, num_passed integer, history_hash text,
    export_from text, exported_at bigint,
    absent text, evidence text, evidence_signature text);
  create index rounds_unarchived on rounds (id) where history_hash is null;
  create index rounds_unexported on rounds (id) where scored_at is not null and exported_at is null;
  create index rounds_scored on rounds (id) where scored_at is not null;
  create index rounds_by_outcome on rounds (outcome);
  create index rounds_by_end on rounds (id, ended_at);

  create table seats (
    round_id integer not null references rounds (id), uid integer not null, position integer not null,
    registration_id integer not null references registrations (id), hotkey text not null,
    endpoint text not null, first_sent_at bigint, primary key (round_id, uid));

  create table attempts (
    round_id integer not null, uid integer not null, stored_at bigint not null,
    latency_ms double precision not null, fault text, error text not null, excuse text,
    headers text, body_hash text, code_hash text,
    primary key (round_id, uid), foreign key (round_id, uid) references seats (round_id, uid));

  create table runs (
    id text primary key, implementation_id text not null, backend text not null, inputs text not null,
    result text not null, score double precision, evidence text not null, reason text,
    created_at bigint not null, revoked_at bigint, revoked_reason text,
    round_id integer, grading integer, uid integer, num_passed integer, num_run integer, marks text);
  create unique index runs_by_round on runs (round_id, grading, uid);
  create index runs_by_implementation on runs (implementation_id, created_at);
  create index runs_revoked on runs (round_id, grading, revoked_at) where revoked_at is not null;

  create table observations (
    registration_id integer not null references registrations (id), round_id integer not null,
    grading integer not null, payment double precision not null, reason text not null,
    observed_at bigint not null, primary key (registration_id, round_id, grading));
  create index observations_by_round on observations (round_id);

  create view counted_observations as select * from observations o
    where not exists (select 1 from rounds r where r.id = o.round_id and r.grading <> o.grading)
      and not exists (
        select 1 from runs v where v.round_id = o.round_id and v.grading = o.grading and v.revoked_at is not null);

  create table graders (
    worker_id text not null, language text not null, host text not null, backend text not null,
    content_hash text not null, problem text, seen_at bigint not null, primary key (worker_id, language));

  create table pacing (
    id integer primary key default 1, next_lease_at bigint not null, why text not null, updated_at bigint not null);

  create table vitals (
    id integer primary key default 1, host text not null, started_at bigint not null, seen_at bigint not null,
    dry_run integer not null, status_url text not null, temporal_url text, polling_problem text,
    clock_skew_ms double precision, free_bytes bigint not null)`;

export async function createRoundTables(db: Migrating, dialect: Dialect): Promise<void> {
  await execute(db, TABLES(dialect === 'sqlite' ? 'blob' : 'bytea'));
  await appendOnly(db, dialect, 'attempts');
  await appendOnly(db, dialect, 'observations');
  await refuse(db, dialect, {
    name: 'attempts_before_freeze',
    table: 'attempts',
    on: 'insert',
    when: 'exists (select 1 from rounds where id = new.round_id and commit_hash is not null)',
    message: 'the response set is frozen',
  });
  await refuse(db, dialect, {
    name: 'rounds_write_once',
    table: 'rounds',
    on: 'update',
    when: rewrites(['lease_request_id', 'lease_hash', 'commit_hash', 'receipt_hash', 'suite_hash', 'evidence']),
    message: 'the evidence of a round is written once',
  });
  await refuse(db, dialect, {
    name: 'registrations_never_reopen',
    table: 'registrations',
    on: 'update',
    when: `${changes(['uid', 'hotkey'])} or ${rewrites(['closed_at'])}`,
    message: 'a registration never changes hands or reopens',
  });
  await refuse(db, dialect, {
    name: 'runs_write_once',
    table: 'runs',
    on: 'update',
    when: [
      changes(['id', 'implementation_id', 'backend', 'inputs', 'result', 'score', 'evidence', 'reason', 'created_at']),
      changes(['round_id', 'grading', 'uid', 'num_passed', 'num_run', 'marks']),
      rewrites(['revoked_at', 'revoked_reason']),
    ].join(' or '),
    message: 'a run is immutable, and its revocation is written once',
  });
}
