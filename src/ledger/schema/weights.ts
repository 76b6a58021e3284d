import type { Generated } from 'kysely';
import { changes, type Dialect, execute, type Migrating, refuse } from './guards.js';

/**
 * `signed` is stored before it is sent. A commit that is included becomes `committed`, and is `applied` only once
 * the chain holds those very weights; `superseded` if a later one is, and `unapplied` if its reveal came to nothing.
 */
export const SUBMISSION_STATUSES = ['signed', 'committed', 'applied', 'superseded', 'unapplied', 'failed'] as const;
export type SubmissionStatus = (typeof SUBMISSION_STATUSES)[number];

export interface WeightTables {
  submissions: {
    id: number;
    created_at: number;
    status: SubmissionStatus;
    reason: string | null;
    /** JSON: `[[uid, weight]]`. */
    vector: string;
    /** JSON: the signed transaction, with its nonce and era. */
    signed: string;
    included_block: number | null;
    /** Null for the plain call. */
    reveal_block: number | null;
  };
  /** One row: what the `weights` workflow last saw on chain. */
  weight_watch: {
    id: Generated<number>;
    read_at: number;
    block: number;
    block_ms: number;
    /** The block of our last weights or commit; null if there has been none since we registered. */
    last_update: number | null;
    registered_block: number | null;
    interval_blocks: number;
    /** Why the last run sent nothing. */
    skipped: string | null;
    /** Whether that needs the operator. */
    blocked: 0 | 1;
  };
}

const TABLES = `
  create table submissions (
    id integer primary key, created_at bigint not null, status text not null, reason text,
    vector text not null, signed text not null, included_block bigint, reveal_block bigint);
  create unique index submissions_one_open on submissions (status) where status = 'signed';
  create index submissions_by_status on submissions (status, id);

  create table weight_watch (
    id integer primary key default 1, read_at bigint not null, block bigint not null, block_ms integer not null,
    last_update bigint, registered_block bigint, interval_blocks bigint not null, skipped text, blocked integer not null)`;

export async function createWeightTables(db: Migrating, dialect: Dialect): Promise<void> {
  await execute(db, TABLES);
  await refuse(db, dialect, {
    name: 'submissions_write_once',
    table: 'submissions',
    on: 'update',
    when: changes(['id', 'vector', 'signed', 'reveal_block']),
    message: 'what was signed never changes',
  });
}
