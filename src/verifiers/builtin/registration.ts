// Puts the validator's own graders through the registry, like any other implementation.
import { putBlob, REGISTRY } from '../../ledger/blobs.js';
import { ensureContract, type StageId } from '../../ledger/contracts.js';
import { type Db, write } from '../../ledger/db.js';
import { addFixtures, type Fixture } from '../../ledger/fixtures.js';
import { currentImplementation, type Implementation, listImplementations } from '../../ledger/implementations.js';
import { contentHashOf, digestOf, type Pinned, storeImplementation } from '../../ledger/records.js';
import { CASES_KEY, PROGRAM_ROLE } from '../../ledger/runs.js';
import { writeSuite } from '../../protocol/cases.js';
import { sha256 } from '../../protocol/hash.js';
import { UsageError } from '../../rules/errors.js';
import { PYTHON_FLAGS, type Runtime } from '../../sandbox/supervised.js';
import type { Builtin } from './builtin.js';

export const stageIdOf = ({ contractId, language }: Builtin): StageId => ({
  contract_id: contractId,
  stage_key: `${language}_cases`,
});

function harnessOf({ judgeSources }: Builtin, { sources, ...runtime }: Runtime): Record<string, string> {
  const supervisor = Object.entries(sources).map(([name, source]) => [`sandbox/supervisor/${name}.py`, source]);
  return {
    ...(Object.fromEntries(supervisor) as Record<string, string>),
    ...judgeSources,
    'runtime.json': JSON.stringify(runtime),
  };
}

/** The record holds whole numbers within the schema's bounds. `runtime.json` in the harness has the exact limits. */
function pinnedOf(builtin: Builtin, runtime: Runtime): Pinned {
  const whole = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, Math.ceil(value)));
  const { cpus, memoryBytes, scratchBytes } = runtime.limits;
  return {
    runtime: { kind: 'container', image_ref: builtin.imageRef, image_digest: digestOf(builtin.imageRef) },
    entrypoint: ['python3', ...PYTHON_FLAGS, `sandbox/supervisor/${builtin.language}.py`],
    limits: {
      vcpu: whole(cpus, 1, 16),
      memory_mb: whole(memoryBytes / 2 ** 20, 64, 16_384),
      disk_mb: scratchBytes / 2 ** 20,
      timeout_seconds: Math.ceil(runtime.deadlineS),
      network: 'none',
    },
    harness: Object.fromEntries(
      Object.entries(harnessOf(builtin, runtime)).map(([name, source]) => [name, sha256(source)]),
    ),
  };
}

export const builtinHash = (builtin: Builtin, runtime: Runtime): string => contentHashOf(pinnedOf(builtin, runtime));

/** Finds this build's version, or registers it as the next one. */
export function registerBuiltin(db: Db, builtin: Builtin, runtime: Runtime): Promise<Implementation> {
  const stage = stageIdOf(builtin);
  const hash = builtinHash(builtin, runtime);
  return write(db, async (tx) => {
    const stages = [{ key: stage.stage_key, artifact_roles: [PROGRAM_ROLE], reference_keys: [CASES_KEY] }];
    await ensureContract(tx, { id: builtin.contractId, semantics: builtin.semantics, stages });
    const fixtures: Fixture[] = [];
    for (const [key, { code, suite, expected }] of Object.entries(builtin.fixtures)) {
      const [program, cases] = [await putBlob(tx, REGISTRY, code), await putBlob(tx, REGISTRY, writeSuite(suite))];
      const inputs = { artifacts: { [PROGRAM_ROLE]: program }, reference: { [CASES_KEY]: cases } };
      fixtures.push({ ...stage, key, inputs, expected_result: expected, expected_score: null });
    }
    await addFixtures(tx, fixtures);

    const versions = await listImplementations(tx, stage);
    const ours = versions.findLast(({ content_hash }) => content_hash === hash);
    if (ours?.yanked_at) {
      throw new UsageError(
        `This build's ${builtin.language} grader, ${ours.id}, was yanked. Upgrade Assay, or pin another image.`,
      );
    }
    if (ours && ours.version_number >= ((await currentImplementation(tx, stage))?.version_number ?? 0)) return ours;
    for (const source of Object.values(harnessOf(builtin, runtime))) await putBlob(tx, REGISTRY, source);
    return storeImplementation(tx, { ...stage, kind: 'builtin' }, pinnedOf(builtin, runtime), {
      source_uri: null,
      source_revision: null,
      license: 'MIT',
    });
  });
}
