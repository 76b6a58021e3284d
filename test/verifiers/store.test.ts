import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { addRuntime, getContract, runtimeDigest } from '../../src/ledger/contracts.js';
import { retractFixture } from '../../src/ledger/fixtures.js';
import {
  currentImplementation,
  getImplementation,
  listImplementations,
  recordConformance,
  recordDifferential,
  yankImplementation,
} from '../../src/ledger/implementations.js';
import { recordOf } from '../../src/ledger/records.js';
import { revokeRuns } from '../../src/ledger/revocations.js';
import { findRun, recordRun } from '../../src/ledger/verifications.js';
import { sha256 } from '../../src/protocol/hash.js';
import { parseSettings } from '../../src/settings/load.js';
import { packagePath } from '../../src/settings/paths.js';
import { BUILTINS } from '../../src/verifiers/builtin/index.js';
import { registerBuiltin } from '../../src/verifiers/builtin/registration.js';
import { loadFixtures, registerPackage } from '../../src/verifiers/package.js';
import { describeOnEachStore, newLedger } from '../support/ledger.js';
import { describeWithOutsideData, outsideData } from '../support/parts.js';
import { fixture, folderOf, MANIFEST, packageOf } from '../support/registry.js';

const STAGE = { contract_id: MANIFEST.contract.id, stage_key: 'same' };
const KEYS = ['other', 'same'];
const FAILURE = { fixture_key: 'same', expected_result: 'verified', actual_result: 'error', detail: '' } as const;
const digest = (digit: string) => `sha256:${digit.repeat(64)}`;
const CONTAINER = {
  runtime: { image_ref: 'example.org/same:1', image_digest: digest('a') },
  entrypoint: ['/verify'],
  program: undefined,
};
const refusal = (work: Promise<unknown>) =>
  work.then(
    () => 'accepted',
    (error) => error.message,
  );
const runtimeOf = (values = {}) => BUILTINS.python.runtime(parseSettings(values))!;

describeOnEachStore('the registry', (open) => {
  test('numbers versions in sequence under concurrent registration, and keeps them immutable', async () => {
    const db = await open();
    const all = await Promise.all(Array.from({ length: 6 }, () => registerPackage(db, packageOf())));
    expect(all.map(({ version_number }) => version_number).sort()).toEqual([1, 2, 3, 4, 5, 6]);
    for (const change of [
      { content_hash: '' },
      { pinned: '' },
      { source: '' },
      { created_by: '' },
      { version_number: 9 },
      { stage_key: '' },
    ]) {
      expect(
        await refusal(db.updateTable('implementations').set(change).where('id', '=', all[0]!.id).execute()),
      ).toContain('immutable');
    }
    expect(await refusal(db.deleteFrom('implementations').execute())).toContain('never deleted');
    expect(await refusal(db.updateTable('contracts').set({ semantics: '' }).execute())).toContain('append-only');
  });

  test('the current implementation is the highest that has passed and is not yanked, and nothing else verifies', async () => {
    const db = await open();
    const [passed, yanked, failed, pending] = [
      await registerPackage(db, packageOf()),
      await registerPackage(db, packageOf()),
      await registerPackage(db, packageOf()),
      await registerPackage(db, packageOf()),
    ];
    const current = async () => (await currentImplementation(db, STAGE))?.id;
    const run = (id: string, by: string) =>
      recordRun(
        db,
        id,
        by,
        { artifacts: {}, reference: {} },
        { result: 'verified', score: null, reason: null, backend: 'docker', evidence: {} },
      );
    expect(await current()).toBeUndefined();
    for (const { id } of [passed, yanked]) await recordConformance(db, id, KEYS, []);
    await recordConformance(db, failed.id, KEYS, [FAILURE]);
    expect([await current(), await run('a', yanked.id), await run('b', yanked.id)]).toEqual([yanked.id, true, true]);

    await yankImplementation(db, yanked.id);
    const { yanked_at } = await getImplementation(db, yanked.id);
    await yankImplementation(db, yanked.id);
    expect([
      await current(),
      (await getImplementation(db, yanked.id)).yanked_at,
      (await findRun(db, 'a'))!.revoked_at,
    ]).toEqual([passed.id, yanked_at, null]);
    expect(await refusal(db.updateTable('implementations').set({ yanked_at: null }).execute())).toContain(
      'yanked once',
    );
    expect(await Promise.all([yanked, failed, pending].map(({ id }) => run('c', id)))).toEqual([false, false, false]);

    expect(await refusal(revokeRuns(db, passed.id, 'not its run', ['a']))).toContain('Nothing was revoked');
    expect([await revokeRuns(db, yanked.id, 'first', ['a']), await revokeRuns(db, yanked.id, 'rest')]).toEqual([1, 1]);
    expect([(await findRun(db, 'a'))!.revoked_reason, (await findRun(db, 'b'))!.revoked_reason]).toEqual([
      'first',
      'rest',
    ]);

    // A new fixture unseats it, and a suite that ran without that fixture does not count.
    await loadFixtures(
      db,
      await getContract(db, STAGE.contract_id),
      folderOf({ 'fixtures.json': [fixture('new', 'yes', 'verified')], yes: 'yes' }),
    );
    expect([await recordConformance(db, passed.id, KEYS, []), await current()]).toEqual([false, undefined]);

    // Nor does one that ran as many fixtures, but not these.
    await retractFixture(db, STAGE, 'other', 'a mistake');
    expect(await recordConformance(db, passed.id, KEYS, [])).toBe(false);
    expect(recordOf(await getImplementation(db, passed.id)).conformance).toMatchObject({
      status: 'pending',
      checked_at: null,
      fixtures_total: 2,
    });
    expect([await recordConformance(db, passed.id, ['new', 'same'], []), await current()]).toEqual([true, passed.id]);
    expect(Date.parse(recordOf(await getImplementation(db, passed.id)).conformance.checked_at!)).toBeGreaterThan(
      passed.created_at - 1000,
    );
    expect(await refusal(retractFixture(db, STAGE, 'other', 'again'))).toContain('has no fixture other');
  });

  test('a built-in gets a new version when its harness, image or limits change, and does not start once yanked', async () => {
    const db = await open();
    const register = async (values = {}, builtin = BUILTINS.python) => {
      const { id, version_number } = await registerBuiltin(db, builtin, runtimeOf(values));
      await recordConformance(db, id, Object.keys(builtin.fixtures).sort(), []);
      return version_number;
    };
    expect([
      await register(),
      await register(),
      await register({ DOCKER_IMAGE: digest('b') }),
      await register({ PER_TEST_TIMEOUT_S: '4.5' }),
    ]).toEqual([1, 1, 2, 3]);
    expect([await register({}, { ...BUILTINS.python, judgeSources: {} }), await register()]).toEqual([4, 5]);
    await yankImplementation(db, (await listImplementations(db)).at(-1)!.id);
    await expect(register()).rejects.toThrow('was yanked');
  });

  test('a runtime can be added, and never changed', async () => {
    const db = await open();
    for (let n = 0; n < 2; n++) await addRuntime(db, 'tfp-runtime/ours:1', digest('c'));
    for (const name of ['tfp-runtime/ours:1', 'tfp-runtime/python:1'])
      await expect(addRuntime(db, name, digest('d'))).rejects.toThrow('never changes');
    expect(recordOf(await registerPackage(db, packageOf(), 'tfp-runtime/ours:1')).runtime.image_digest).toBe(
      digest('c'),
    );
  });
});

test("a record pins a script's bytes, a built-in's name and the shipped runtime's digest", async () => {
  const [db, script] = [await newLedger(), '#'.repeat(256 * 1024)];
  expect(recordOf(await registerPackage(db, packageOf({}, { 'check.py': script }))).program).toEqual({
    filename: 'check.py',
    content_hash: `sha256:${sha256(script)}`,
    size_bytes: 262_144,
  });
  expect(recordOf(await registerBuiltin(db, BUILTINS.python, runtimeOf())).runtime.image_digest).toBe(
    `sha256:${sha256('tfp-builtin/python-cases:1')}`,
  );
  // A new default image needs a new name in the catalogue.
  expect(await runtimeDigest(db, 'tfp-runtime/python:1')).toBe(
    'sha256:57cd7c3a7a273101a6485ba99423ee568157882804b1124b4dd04266317710de',
  );
});

test("a built-in's fixture with unreadable cases is refused, and no stage can pose as its contract", async () => {
  const [db, id] = [await newLedger(), BUILTINS.python.contractId];
  await registerBuiltin(db, BUILTINS.python, runtimeOf());
  await registerPackage(
    db,
    packageOf({ contract: { ...MANIFEST.contract, stages: [{ ...MANIFEST.contract.stages[0], key: id }] } }),
  );
  const mistyped = folderOf({
    'fixtures.json': [
      { key: 'a', artifacts: { program: 'p' }, reference: { cases: 'c' }, expected_result: 'verified' },
    ],
    p: 'def f(): pass',
    c: { entrypoint: 'f', test: [] },
  });
  expect(await refusal(loadFixtures(db, await getContract(db, id), mistyped))).toMatch(
    /fixture a: reference.cases: .*tests/,
  );
});

test('the content hash follows what executes, and not its spelling or provenance', async () => {
  const db = await newLedger();
  const hashOf = async (...args: Parameters<typeof packageOf>) =>
    (await registerPackage(db, packageOf(...args))).content_hash;
  const respelled = `\ufeff${JSON.stringify({ ...MANIFEST, limits: Object.fromEntries(Object.entries(MANIFEST.limits).reverse()) }, null, 2).replaceAll('\n', '\r\n')}`;
  const same = [
    await hashOf(),
    await hashOf({}, { 'verifier.json': respelled }),
    await hashOf({ source: { source_uri: null, source_revision: null, license: null } }),
  ];
  const different = [
    await hashOf({}, { 'check.py': '#' }),
    await hashOf({ limits: { ...MANIFEST.limits, disk_mb: 65 } }),
    await hashOf(CONTAINER),
    await hashOf({ ...CONTAINER, entrypoint: ['/verify', '-x'] }),
    await hashOf({ ...CONTAINER, runtime: { ...CONTAINER.runtime, image_digest: digest('e') } }),
  ];
  expect([new Set(same).size, new Set([...same, ...different]).size]).toEqual([1, 6]);
});

test.each<[string, object, Record<string, unknown>?]>([
  ['verifier.json: source', { source: undefined }],
  ['verifier.json: source.source_revision', { source: { ...MANIFEST.source, source_revision: 'main' } }],
  ['verifier.json: limits.network', { limits: { ...MANIFEST.limits, network: 'host' } }],
  ['verifier.json: limits.memory_mb', { limits: { ...MANIFEST.limits, memory_mb: 1 } }],
  ['verifier.json: entrypoint', { ...CONTAINER, entrypoint: 'sh -c verify' }],
  ['verifier.json: runtime.image_digest', { ...CONTAINER, runtime: { image_ref: 'python:3' } }],
  ['verifier.json: runtime.image_ref', { runtime: { image_ref: 'tfp-runtime/absent:1' } }],
  ['verifier.json: stage_key', { stage_key: 'absent' }],
  ['verifier.json: contract.id', { contract: { ...MANIFEST.contract, id: BUILTINS.python.contractId } }],
  ['content_hash', { content_hash: digest('f') }],
  ['verifier.json: program: ../check.py lies outside', { program: '../check.py' }],
  ['the limit is 256 KiB', {}, { 'check.py': '#'.repeat(262_145) }],
  ['verifier.json: not JSON', {}, { 'verifier.json': '{' }],
  ['fixtures.json: 0.expected_result', {}, { 'fixtures.json': [fixture('a', 'yes', 'error')] }],
  [
    'fixtures.json: fixture b: artifacts.answer',
    {},
    { 'fixtures.json': [fixture('a', 'yes', 'verified'), fixture('b', 'absent', 'refuted')] },
  ],
  [
    'fixtures.json: fixture a: artifacts: stage same takes answer',
    {},
    { 'fixtures.json': [fixture('a', 'yes', 'verified', { artifacts: {} })] },
  ],
  ['fixtures.json: stage same needs a fixture', {}, { 'fixtures.json': [] }],
])('a faulty package is refused whole, with "%s"', async (message, manifest, files = {}) => {
  const db = await newLedger();
  await expect(registerPackage(db, packageOf(manifest, files))).rejects.toThrow(message);
  for (const table of ['contracts', 'fixtures', 'implementations', 'blobs'] as const)
    expect(await db.selectFrom(table).selectAll().execute()).toEqual([]);
});

test("a package can change neither its contract's semantics nor a fixture, nor link to the host's files", async () => {
  const db = await newLedger();
  await registerPackage(db, packageOf());
  await expect(
    registerPackage(db, packageOf({ contract: { ...MANIFEST.contract, semantics: 'Anything.' } })),
  ).rejects.toThrow('New semantics need a new id');
  await expect(registerPackage(db, packageOf({}, { no: 'changed' }))).rejects.toThrow(
    'fixture other: it is registered with other content',
  );
  const linking = packageOf({ program: 'link' });
  symlinkSync(packagePath('package.json'), join(linking, 'link'));
  await expect(registerPackage(db, linking)).rejects.toThrow('outside the package');
});

describeWithOutsideData('the published JSON Schema', () => {
  test('accepts each kind of record in each state', async () => {
    const ajv = new Ajv2020({ strict: false });
    formats.default(ajv);
    const validate = ajv.compile(
      JSON.parse(readFileSync(outsideData('..', 'spec', 'verifier-implementation.schema.json'), 'utf8')),
    );
    const db = await newLedger();
    const [script, container] = [
      await registerPackage(db, packageOf()),
      await registerPackage(db, packageOf(CONTAINER)),
    ];
    await registerBuiltin(db, BUILTINS.python, runtimeOf({ DOCKER_CPUS: '0.5', DOCKER_MEMORY: '32m' }));
    await registerBuiltin(db, BUILTINS.rust, BUILTINS.rust.runtime(parseSettings({}))!);
    await recordConformance(db, script.id, KEYS, [FAILURE]);
    await recordConformance(db, container.id, KEYS, []);
    await recordDifferential(db, container.id, script.id);
    await yankImplementation(db, script.id);
    const records = (await listImplementations(db)).map(recordOf);
    expect(records.map((record) => validate(record) || validate.errors)).toEqual([true, true, true, true]);
    expect(validate({ ...records[0], extra: 1 })).toBe(false);
  });
});
