// A stage's conformance fixtures. One never changes once it is stored, though a mistaken one can be retracted.
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { StageId } from './contracts.js';
import { type Db, type Row, write } from './db.js';
import type { Inputs } from './runs.js';

export type Fixture = Omit<Row<'fixtures'>, 'inputs'> & { inputs: Inputs };

async function storedFixtures(db: Db, { contract_id, stage_key }: StageId): Promise<Fixture[]> {
  const rows = await db
    .selectFrom('fixtures')
    .selectAll()
    .where((eb) => eb.and({ contract_id, stage_key }))
    .orderBy('key')
    .execute();
  return rows.map((row) => ({ ...row, inputs: JSON.parse(row.inputs) as Inputs }));
}

/** Those that are not retracted, by key. */
export async function fixturesOf(db: Db, { contract_id, stage_key }: StageId): Promise<Fixture[]> {
  const retracted = await db
    .selectFrom('retractions')
    .select('key')
    .where((eb) => eb.and({ contract_id, stage_key }))
    .execute();
  return (await storedFixtures(db, { contract_id, stage_key })).filter(
    ({ key }) => !retracted.some((gone) => gone.key === key),
  );
}

/** Each implementation of the stage must pass again before it verifies. */
async function unseat(tx: Db, { contract_id, stage_key }: StageId): Promise<void> {
  const fixtures_total = (await fixturesOf(tx, { contract_id, stage_key })).length;
  await tx
    .updateTable('implementations')
    .set({ conformance: 'pending', checked_at: null, fixtures_total, fixtures_passed: 0, failures: '[]' })
    .where((eb) => eb.and({ contract_id, stage_key }))
    .where('yanked_at', 'is', null)
    .execute();
}

/** Resolves to how many were new. */
export function addFixtures(db: Db, fixtures: readonly Fixture[]): Promise<number> {
  const essence = ({ inputs, expected_result, expected_score }: Fixture): string =>
    JSON.stringify([inputs.artifacts, inputs.reference, expected_result, expected_score]);
  return write(db, async (tx) => {
    let added = 0;
    for (const fixture of fixtures) {
      const twin = (await storedFixtures(tx, fixture)).find(({ key }) => key === fixture.key);
      if (twin && essence(twin) !== essence(fixture))
        throw new UsageError(`fixture ${fixture.key}: it is registered with other content. Give it a new key.`);
      if (twin) continue;
      await tx
        .insertInto('fixtures')
        .values({ ...fixture, inputs: JSON.stringify(fixture.inputs) })
        .execute();
      await unseat(tx, fixture);
      added++;
    }
    return added;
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
