// An implementation and a run as they are shown, and the hash that pins an implementation.
import { userInfo } from 'node:os';
import { sha256 } from '../protocol/hash.js';
import type { Db } from './db.js';
import {
  addImplementation,
  type FixtureFailure,
  type Implementation,
  type NewImplementation,
} from './implementations.js';
import type { Inputs, Run } from './runs.js';
import type { ConformanceStatus } from './schema/registry.js';

export interface Requirements {
  vcpu: number;
  memory_mb: number;
  disk_mb: number;
  timeout_seconds: number;
  network: 'none';
}

export interface Source {
  source_uri: string | null;
  source_revision: string | null;
  license: string | null;
}

/** All that decides what an implementation does. */
export interface Pinned {
  runtime: { kind: 'container'; image_ref: string; image_digest: string };
  entrypoint: string[];
  limits: Requirements;
  program?: { filename: string; content_hash: string; size_bytes: number } | undefined;
  /** The blob hash of each snapshotted file. */
  harness?: Record<string, string> | undefined;
}

/** The form that the VerifierImplementation schema 0.4.0 gives. */
export interface ImplementationRecord extends Omit<Pinned, 'harness'> {
  id: string;
  verifier_contract_id: string;
  stage_key: string;
  version_number: number;
  content_hash: string;
  source: Source;
  conformance: {
    status: ConformanceStatus;
    checked_at: string | null;
    fixtures_total: number;
    fixtures_passed: number;
    failures: FixtureFailure[];
    differential_against_implementation_id: string | null;
  };
  created_by_user_id: string;
  created_at: string;
  yanked_at: string | null;
}

export const digestOf = (content: Uint8Array | string): string => `sha256:${sha256(content)}`;

/** Over a form with fixed positions, so that no key order matters. Names that are only for display are left out. */
export function contentHashOf({ runtime, entrypoint, limits, program, harness = {} }: Pinned): string {
  const { vcpu, memory_mb, disk_mb, timeout_seconds, network } = limits;
  const files = Object.entries(harness).sort(([a], [b]) => (a < b ? -1 : 1));
  return digestOf(
    JSON.stringify([
      runtime.image_digest,
      entrypoint,
      [vcpu, memory_mb, disk_mb, timeout_seconds, network],
      program?.content_hash ?? null,
      files,
    ]),
  );
}

export const pinnedOf = ({ pinned }: Implementation): Pinned => JSON.parse(pinned) as Pinned;

/** Whoever may write to the ledger is a user of the host, so that is who is named. */
export function storeImplementation(
  db: Db,
  stage: Pick<NewImplementation, 'contract_id' | 'stage_key' | 'kind'>,
  pinned: Pinned,
  source: Source,
): Promise<Implementation> {
  const created_by = `usr_${String(process.getuid?.() ?? userInfo().uid).padStart(10, '0')}`;
  return addImplementation(db, {
    ...stage,
    pinned: JSON.stringify(pinned),
    content_hash: contentHashOf(pinned),
    source: JSON.stringify(source),
    created_by,
  });
}

const timeOf = (at: number | null): string | null => (at === null ? null : new Date(at).toISOString());

export function recordOf(row: Implementation): ImplementationRecord {
  const { runtime, entrypoint, limits, program } = pinnedOf(row);
  return {
    id: row.id,
    verifier_contract_id: row.contract_id,
    stage_key: row.stage_key,
    version_number: row.version_number,
    runtime,
    entrypoint,
    limits,
    content_hash: row.content_hash,
    source: JSON.parse(row.source) as Source,
    ...(program && { program }),
    conformance: {
      status: row.conformance,
      checked_at: timeOf(row.checked_at),
      fixtures_total: row.fixtures_total,
      fixtures_passed: row.fixtures_passed,
      failures: JSON.parse(row.failures) as FixtureFailure[],
      differential_against_implementation_id: row.differential_against,
    },
    created_by_user_id: row.created_by,
    created_at: new Date(row.created_at).toISOString(),
    yanked_at: timeOf(row.yanked_at),
  };
}

export interface RunRecord extends Omit<Run, 'inputs' | 'evidence' | 'created_at' | 'revoked_at'> {
  inputs: Inputs;
  evidence: Record<string, string>;
  created_at: string | null;
  revoked_at: string | null;
}

/** It holds hashes, never content. */
export function runRecordOf(run: Run): RunRecord {
  const parsed = {
    inputs: JSON.parse(run.inputs) as Inputs,
    evidence: JSON.parse(run.evidence) as Record<string, string>,
  };
  return { ...run, ...parsed, created_at: timeOf(run.created_at), revoked_at: timeOf(run.revoked_at) };
}
