// Contracts, their fixtures, and the catalogue of script runtimes. Nothing here ever changes once it is stored.
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { DEFAULT_PYTHON_IMAGE } from '../settings/schema.js';
import { type Db, type Row, write } from './db.js';
import type { Inputs } from './runs.js';

export interface Stage {
  key: string;
  artifact_roles: string[];
  reference_keys: string[];
}

export interface Contract {
  id: string;
  /** What it accepts, in words. */
  semantics: string;
  stages: Stage[];
}

export interface StageId {
  contract_id: string;
  stage_key: string;
}

export type Fixture = Omit<Row<'fixtures'>, 'inputs'> & { inputs: Inputs };

export async function findContract(db: Db, id: string): Promise<Contract | undefined> {
  const row = await db.selectFrom('contracts').selectAll().where('id', '=', id).executeTakeFirst();
  return row && { id, semantics: row.semantics, stages: JSON.parse(row.stages) as Stage[] };
}

/** `name` is a contract's id, or the key of a stage that only one contract has. */
export async function getContract(db: Db, name: string): Promise<Contract> {
  const users = await db
    .selectFrom('fixtures')
    .select('contract_id')
    .distinct()
    .where('stage_key', '=', name)
    .execute();
  const contract = await findContract(db, (users.length === 1 && users[0]?.contract_id) || name);
  if (!contract) throw new UsageError(`There is no contract ${printable(name)}. \`assay verifier list\` names them.`);
  return contract;
}

export function ensureContract(db: Db, { id, semantics, stages }: Contract): Promise<void> {
  return write(db, async (tx) => {
    const known = await findContract(tx, id);
    if (!known) {
      await tx
        .insertInto('contracts')
        .values({ id, semantics, stages: JSON.stringify(stages), created_at: Date.now() })
        .execute();
    } else if (known.semantics !== semantics || JSON.stringify(known.stages) !== JSON.stringify(stages)) {
      throw new UsageError(
        `contract: ${id} is registered with other semantics or stages. New semantics need a new id.`,
      );
    }
  });
}

export async function fixturesOf(db: Db, { contract_id, stage_key }: StageId): Promise<Fixture[]> {
  const rows = await db
    .selectFrom('fixtures')
    .selectAll()
    .where((eb) => eb.and({ contract_id, stage_key }))
    .orderBy('key')
    .execute();
  return rows.map((row) => ({ ...row, inputs: JSON.parse(row.inputs) as Inputs }));
}

/** Resolves to how many were new. Each implementation of their stages must then pass again before it verifies. */
export function addFixtures(db: Db, fixtures: readonly Fixture[]): Promise<number> {
  const essence = ({ inputs, expected_result, expected_score }: Fixture): string =>
    JSON.stringify([inputs.artifacts, inputs.reference, expected_result, expected_score]);
  return write(db, async (tx) => {
    let added = 0;
    for (const fixture of fixtures) {
      const { contract_id, stage_key, key } = fixture;
      const known = await fixturesOf(tx, fixture);
      const twin = known.find((other) => other.key === key);
      if (twin && essence(twin) !== essence(fixture))
        throw new UsageError(`fixture ${key}: it is registered with other content. Give it a new key.`);
      if (twin) continue;
      await tx
        .insertInto('fixtures')
        .values({ ...fixture, inputs: JSON.stringify(fixture.inputs) })
        .execute();
      await tx
        .updateTable('implementations')
        .set({
          conformance: 'pending',
          checked_at: null,
          fixtures_total: known.length + 1,
          fixtures_passed: 0,
          failures: '[]',
        })
        .where((eb) => eb.and({ contract_id, stage_key }))
        .where('yanked_at', 'is', null)
        .execute();
      added++;
    }
    return added;
  });
}

const SHIPPED_RUNTIMES = new Map([
  ['tfp-runtime/python:1', DEFAULT_PYTHON_IMAGE.slice(DEFAULT_PYTHON_IMAGE.indexOf('sha256:'))],
]);

export async function runtimeDigest(db: Db, name: string): Promise<string | undefined> {
  return (
    SHIPPED_RUNTIMES.get(name) ??
    (await db.selectFrom('runtimes').select('digest').where('name', '=', name).executeTakeFirst())?.digest
  );
}

export function addRuntime(db: Db, name: string, digest: string): Promise<void> {
  return write(db, async (tx) => {
    const known = await runtimeDigest(tx, name);
    if (!known) await tx.insertInto('runtimes').values({ name, digest }).execute();
    else if (known !== digest)
      throw new UsageError(`${name} is ${known}, and a runtime never changes. Use a new name.`);
  });
}
