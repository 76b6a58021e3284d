import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Result } from '../rules/verdict.js';
import type { StageId } from './contracts.js';
import { type Db, type Row, write } from './db.js';
import { fixturesOf, pendingFor } from './fixtures.js';
import { newId } from './runs.js';

export type Implementation = Row<'implementations'>;

export interface FixtureFailure {
  fixture_key: string;
  expected_result: Exclude<Result, 'error'>;
  actual_result: Result;
  detail: string;
}

/** The record's schema lists no more. */
const MAX_FAILURES = 100;

export function findImplementation(db: Db, id: string): Promise<Implementation | undefined> {
  return db.selectFrom('implementations').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function getImplementation(db: Db, id: string): Promise<Implementation> {
  const found = await findImplementation(db, id);
  if (!found) throw new UsageError(`There is no implementation ${printable(id)}. \`assay verifier list\` names them.`);
  return found;
}

/** Those of one stage, or all. Within a stage, oldest first. */
export function listImplementations(db: Db, stage?: StageId): Promise<Implementation[]> {
  const all = db
    .selectFrom('implementations')
    .selectAll()
    .orderBy('contract_id')
    .orderBy('stage_key')
    .orderBy('version_number');
  return (
    stage ? all.where('contract_id', '=', stage.contract_id).where('stage_key', '=', stage.stage_key) : all
  ).execute();
}

/** Only such an implementation verifies authoritatively. */
export const mayVerify = ({ conformance, yanked_at }: Implementation): boolean =>
  conformance === 'passed' && yanked_at === null;

/** Derived on every read: no pointer is stored. */
export async function currentImplementation(db: Db, stage: StageId): Promise<Implementation | undefined> {
  return (await listImplementations(db, stage)).findLast(mayVerify);
}

export type NewImplementation = StageId &
  Pick<Implementation, 'kind' | 'pinned' | 'content_hash' | 'source' | 'created_by'>;

/** Takes the stage's next version number. */
export function addImplementation(db: Db, given: NewImplementation): Promise<Implementation> {
  return write(db, async (tx) => {
    const version_number = (await listImplementations(tx, given)).length + 1;
    const pending = await pendingFor(tx, given);
    const row = { ...given, id: newId('vfi'), version_number, created_at: Date.now(), ...pending };
    return tx.insertInto('implementations').values(row).returningAll().executeTakeFirstOrThrow();
  });
}

/** Resolves to false, and records nothing, if the stage's fixtures are no longer the ones with these keys. */
export function recordConformance(db: Db, id: string, keys: string[], failures: FixtureFailure[]): Promise<boolean> {
  return write(db, async (tx) => {
    const fixtures = await fixturesOf(tx, await getImplementation(tx, id));
    if (fixtures.map(({ key }) => key).join() !== keys.join()) return false;
    const total = keys.length;
    await tx
      .updateTable('implementations')
      .set({
        conformance: total > 0 && failures.length === 0 ? 'passed' : 'failed',
        checked_at: Date.now(),
        fixtures_total: total,
        fixtures_passed: total - failures.length,
        failures: JSON.stringify(failures.slice(0, MAX_FAILURES)),
      })
      .where('id', '=', id)
      .execute();
    return true;
  });
}

export async function recordDifferential(db: Db, id: string, against: string): Promise<void> {
  await db.updateTable('implementations').set({ differential_against: against }).where('id', '=', id).execute();
}

/** The first yank stands. Its runs stand too, until they are revoked. */
export async function yankImplementation(db: Db, id: string): Promise<void> {
  await db
    .updateTable('implementations')
    .set({ yanked_at: Date.now() })
    .where('id', '=', id)
    .where('yanked_at', 'is', null)
    .execute();
}

/** A failure may have been the host's, so a restart gives a built-in another try. */
export async function retryConformance(db: Db, implementation: Implementation): Promise<void> {
  await db
    .updateTable('implementations')
    .set(await pendingFor(db, implementation))
    .where('id', '=', implementation.id)
    .where('conformance', '=', 'failed')
    .execute();
}
