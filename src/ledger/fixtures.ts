// A stage's conformance fixtures. One never changes once it is stored, though a mistaken one can be retracted.
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { StageId } from './contracts.js';
import { type Db, type Row, write } from './db.js';
import type { Inputs } from './runs.js';

export type Fixture = Omit<Row<'fixtures'>, 'inputs'> & { inputs: Inputs };

const parsed = (row: Row<'fixtures'>): Fixture => ({ ...row, inputs: JSON.parse(row.inputs) as Inputs });

/** Those that are not retracted, by key. */
export async function fixturesOf(db: Db, { contract_id, stage_key }: StageId): Promise<Fixture[]> {
  const retracted = db
    .selectFrom('retractions')
    .select('key')
    .where((eb) => eb.and({ contract_id, stage_key }));
  const rows = await db
    .selectFrom('fixtures')
    .selectAll()
    .where((eb) => eb.and({ contract_id, stage_key }))
    .where('key', 'not in', retracted)
    .orderBy('key')
    .execute();
  return rows.map(parsed);
}

type Conformance = Pick<
  Row<'implementations'>,
  'conformance' | 'checked_at' | 'fixtures_total' | 'fixtures_passed' | 'failures'
>;

/** The conformance of an implementation that has yet to run the stage's fixtures. */
export async function pendingFor(db: Db, stage: StageId): Promise<Conformance> {
  const fixtures_total = (await fixturesOf(db, stage)).length;
  return { conformance: 'pending', checked_at: null, fixtures_total, fixtures_passed: 0, failures: '[]' };
}

/** Each implementation of the stage must pass again before it verifies. */
async function unseat(tx: Db, { contract_id, stage_key }: StageId): Promise<void> {
  await tx
    .updateTable('implementations')
    .set(await pendingFor(tx, { contract_id, stage_key }))
    .where((eb) => eb.and({ contract_id, stage_key }))
    .where('yanked_at', 'is', null)
    .execute();
}

/** Resolves to how many were new. */
export function addFixtures(db: Db, fixtures: readonly Fixture[]): Promise<number> {
  const essence = ({ inputs, expected_result, expected_score }: Fixture): string =>
    JSON.stringify([inputs.artifacts, inputs.reference, expected_result, expected_score]);
  return write(db, async (tx) => {
    const added: Fixture[] = [];
    for (const fixture of fixtures) {
      const { contract_id, stage_key, key } = fixture;
      const twin = await tx
        .selectFrom('fixtures')
        .selectAll()
        .where((eb) => eb.and({ contract_id, stage_key, key }))
        .executeTakeFirst();
      if (twin && essence(parsed(twin)) !== essence(fixture))
        throw new UsageError(`fixture ${key}: it is registered with other content. Give it a new key.`);
      if (twin) continue;
      await tx
        .insertInto('fixtures')
        .values({ ...fixture, inputs: JSON.stringify(fixture.inputs) })
        .execute();
      added.push(fixture);
    }
    const stages = new Map(added.map((fixture) => [`${fixture.contract_id} ${fixture.stage_key}`, fixture]));
    for (const stage of stages.values()) await unseat(tx, stage);
    return added.length;
  });
}

/** Without this, one wrong expectation would fail every implementation of its stage for good. */
export function retractFixture(db: Db, stage: StageId, key: string, reason: string): Promise<void> {
  return write(db, async (tx) => {
    if (!(await fixturesOf(tx, stage)).some((fixture) => fixture.key === key))
      throw new UsageError(`Stage ${stage.stage_key} has no fixture ${printable(key)}.`);
    await tx
      .insertInto('retractions')
      .values({ ...stage, key, reason: printable(reason, 1000), retracted_at: Date.now() })
      .execute();
    await unseat(tx, stage);
  });
}
