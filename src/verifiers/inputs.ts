// The files that a run or a fixture is given.
import { basename } from 'node:path';
import { putBlob, REGISTRY } from '../ledger/blobs.js';
import type { Contract, Stage } from '../ledger/contracts.js';
import type { Db } from '../ledger/db.js';
import type { Inputs } from '../ledger/runs.js';
import { readRegularFile } from '../protocol/files.js';
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { readCases } from './builtin/cases.js';
import { builtinOf } from './builtin/index.js';

const MAX_INPUT_BYTES = 64 * 2 ** 20;

export const SECTIONS = ['artifacts', 'reference'] as const;

/** A path for each artifact role and reference key. */
export type InputFiles = Record<(typeof SECTIONS)[number], Record<string, string>>;

/** Says where a usage error arose: the file, or the field. */
export async function within<T>(place: string, work: () => Promise<T> | T): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${place}: ${error.message}`) : error;
  }
}

/** A contract with one stage needs no key. */
export function stageOf({ id, stages }: Contract, key: string | undefined): Stage {
  const stage = key === undefined && stages.length === 1 ? stages[0] : stages.find((other) => other.key === key);
  if (!stage)
    throw new UsageError(
      `stage_key: must be one of the stages of ${id}: ${stages.map((other) => other.key).join(', ')}`,
    );
  return stage;
}

/** Stores the files, which must be exactly those that the stage names. */
export async function storeInputs(db: Db, contract: Contract, stage: Stage, files: InputFiles): Promise<Inputs> {
  const builtin = builtinOf(contract.id);
  const inputs = { artifacts: {}, reference: {}, names: {} } as Required<Inputs>;
  for (const section of SECTIONS) {
    const wanted = section === 'artifacts' ? stage.artifact_roles : stage.reference_keys;
    const given = Object.keys(files[section]);
    if (given.toSorted().join() !== wanted.toSorted().join()) {
      throw new UsageError(
        `${section}: stage ${stage.key} takes ${wanted.join(', ') || 'none'}, and was given ${printable(given.join(', ')) || 'none'}`,
      );
    }
    for (const key of wanted) {
      const path = files[section][key] ?? '';
      const bytes = await within(`${section}.${key}`, () => readRegularFile(path, MAX_INPUT_BYTES));
      if (builtin && section === 'reference') readCases(builtin, bytes);
      inputs[section][key] = await putBlob(db, REGISTRY, bytes);
      inputs.names[`${section}/${key}`] = basename(path)
        .replace(/^[.-]|[^\w.-]/g, '_')
        .slice(-100);
    }
  }
  return inputs;
}
