import type { Result } from '../../rules/verdict.js';
import { appendOnly, changes, type Dialect, execute, type Migrating, refuse, rewrites } from './guards.js';

export type ImplementationKind = 'container' | 'script' | 'builtin';
export type ConformanceStatus = 'pending' | 'passed' | 'failed';

export interface RegistryTables {
  /** `stages` is JSON: `[{key, artifact_roles, reference_keys}]`. */
  contracts: { id: string; semantics: string; stages: string; created_at: number };
  fixtures: {
    contract_id: string;
    stage_key: string;
    key: string;
    /** JSON, as a run's inputs are. */
    inputs: string;
    expected_result: Exclude<Result, 'error'>;
    expected_score: number | null;
  };
  retractions: { contract_id: string; stage_key: string; key: string; reason: string; retracted_at: number };
  /** The script runtimes that an operator has added to the catalogue. */
  runtimes: { name: string; digest: string };
  implementations: {
    id: string;
    contract_id: string;
    stage_key: string;
    version_number: number;
    kind: ImplementationKind;
    /** JSON: the record's runtime, entrypoint, limits and program, and the hash of each harness file. */
    pinned: string;
    content_hash: string;
    /** JSON. */
    source: string;
    created_by: string;
    created_at: number;
    yanked_at: number | null;
    conformance: ConformanceStatus;
    checked_at: number | null;
    fixtures_total: number;
    fixtures_passed: number;
    /** JSON. */
    failures: string;
    differential_against: string | null;
  };
}

const TABLES = `
  create table contracts (id text primary key, semantics text not null, stages text not null, created_at bigint not null);

  create table fixtures (
    contract_id text not null references contracts (id), stage_key text not null, key text not null, inputs text not null,
    expected_result text not null, expected_score double precision, primary key (contract_id, stage_key, key));

  create table retractions (
    contract_id text not null, stage_key text not null, key text not null, reason text not null,
    retracted_at bigint not null, primary key (contract_id, stage_key, key));

  create table runtimes (name text primary key, digest text not null);

  create table implementations (
    id text primary key, contract_id text not null references contracts (id), stage_key text not null,
    version_number integer not null, kind text not null, pinned text not null, content_hash text not null,
    source text not null, created_by text not null, created_at bigint not null, yanked_at bigint,
    conformance text not null, checked_at bigint, fixtures_total integer not null, fixtures_passed integer not null,
    failures text not null, differential_against text, unique (contract_id, stage_key, version_number))`;

export async function createRegistryTables(db: Migrating, dialect: Dialect): Promise<void> {
  await execute(db, TABLES);
  for (const table of ['contracts', 'fixtures', 'retractions', 'runtimes']) await appendOnly(db, dialect, table);
  const table = 'implementations';
  const immutable = [
    'id',
    'contract_id',
    'stage_key',
    'version_number',
    'kind',
    'pinned',
    'content_hash',
    'source',
    'created_by',
    'created_at',
  ];
  await refuse(db, dialect, {
    name: 'implementations_no_delete',
    table,
    on: 'delete',
    message: 'an implementation is never deleted',
  });
  await refuse(db, dialect, {
    name: 'implementations_immutable',
    table,
    on: 'update',
    when: `${changes(immutable)} or ${rewrites(['yanked_at'])}`,
    message: 'an implementation is immutable, and is yanked once',
  });
}
