// Contracts, and the catalogue of script runtimes. Nothing here ever changes once it is stored.
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { DEFAULT_PYTHON_IMAGE } from '../settings/schema.js';
import { type Db, write } from './db.js';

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

async function findContract(db: Db, id: string): Promise<Contract | undefined> {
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
  const contract =
    (await findContract(db, name)) ?? (users.length === 1 && (await findContract(db, users[0]?.contract_id ?? '')));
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
