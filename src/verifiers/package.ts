// A verifier package: `verifier.json`, `fixtures.json` and the files that they name. A faulty one is refused whole.
import { realpath } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { z } from 'zod';
import { putBlob, REGISTRY } from '../ledger/blobs.js';
import { type Contract, ensureContract, runtimeDigest } from '../ledger/contracts.js';
import { type Db, write } from '../ledger/db.js';
import { addFixtures, type Fixture, fixturesOf } from '../ledger/fixtures.js';
import type { Implementation } from '../ledger/implementations.js';
import { digestOf, type Pinned, storeImplementation } from '../ledger/records.js';
import { decodeText } from '../protocol/decode.js';
import { readRegularFile } from '../protocol/files.js';
import { UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { builtinOf } from './builtin/index.js';
import { type InputFiles, SECTIONS, stageOf, storeInputs, within } from './inputs.js';

const MAX_PROGRAM_BYTES = 256 * 1024;
const MAX_MANIFEST_BYTES = 2 ** 20;

/** Every script runtime runs its checker this way. */
export const CHECKER_PATH = 'checker/checker.py';
const SCRIPT_ENTRYPOINT = ['python3', '-I', `/input/${CHECKER_PATH}`];

export const RuntimeName = z
  .string()
  .max(500)
  .regex(/^tfp-runtime\/[a-z0-9][a-z0-9._-]*:\d+$/, 'must look like tfp-runtime/NAME:1');
export const Digest = z.string().regex(/^sha256:[0-9a-f]{64}$/, 'must be sha256: and 64 hex digits, never a tag');

const Key = z
  .string()
  .max(40)
  .regex(/^[a-z0-9]+(_[a-z0-9]+)*$/, 'must be lower-case words joined by underscores');
const Keys = z
  .array(Key)
  .max(20)
  .refine((keys) => new Set(keys).size === keys.length, 'must not repeat a name');
const text = (max: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(max)
    .regex(/^[^\0]*$/, 'must not hold a NUL');

const Manifest = z.strictObject({
  contract: z.strictObject({
    id: z.string().regex(/^vct_[0-9a-z]{10,32}$/, 'must be vct_ and 10 to 32 lower-case letters or digits'),
    semantics: text(20_000),
    stages: z
      .array(z.strictObject({ key: Key, artifact_roles: Keys, reference_keys: Keys.default([]) }))
      .min(1)
      .max(20),
  }),
  stage_key: Key.optional(),
  runtime: z.strictObject({
    kind: z.literal('container').default('container'),
    image_ref: text(500),
    image_digest: Digest.optional(),
  }),
  program: text(1000).optional(),
  entrypoint: z.array(text(500), 'must be a list of arguments, never a shell string').min(1).max(20).optional(),
  limits: z.strictObject({
    vcpu: z.int().min(1).max(16),
    memory_mb: z.int().min(64).max(16_384),
    disk_mb: z.int().min(64).max(65_536),
    timeout_seconds: z.int().min(1).max(3600),
    network: z.literal('none', 'must be none'),
  }),
  source: z.strictObject({
    source_uri: z
      .url()
      .max(500)
      .regex(/^([\w\-.~:/?#@!$&'()*+,;=]|%[0-9a-f]{2})+$/i, 'must be a URI, with other characters escaped')
      .nullable(),
    source_revision: z
      .string()
      .regex(/^[0-9a-f]{7,64}$/, 'must be an exact commit, never a branch')
      .nullable(),
    license: text(100).nullable(),
  }),
});

const Files = z.record(z.string(), text(1000)).default({});

const Fixtures = z
  .array(
    z.strictObject({
      key: z.string().regex(/^[\w.-]{1,60}$/, 'must be 1 to 60 letters, digits, dots, dashes or underscores'),
      stage_key: Key.optional(),
      artifacts: Files,
      reference: Files,
      expected_result: z.enum(['verified', 'refuted', 'inconclusive']),
      expected_score: z.number().nullable().default(null),
    }),
  )
  .max(500);

async function readJson<S extends z.ZodType>(file: string, schema: S): Promise<z.output<S>> {
  const content = new TextDecoder().decode(await readRegularFile(file, MAX_MANIFEST_BYTES));
  const decoded = decodeText(
    schema,
    content,
    { maxDepth: 10, maxIntegerDigits: 20, refuseLoneSurrogates: true },
    () => false,
  );
  if (!decoded.ok) throw new UsageError(`${file}: ${decoded.problem}`);
  return decoded.value;
}

/** A package may come from anyone, and what it names is stored and served, so it may name only its own files. */
async function inside(dir: string, name: string): Promise<string> {
  const root = await realpath(dir);
  const path = await realpath(resolve(root, name)).catch(() => resolve(root, name));
  if (!path.startsWith(root + sep)) throw new UsageError(`${printable(name)} lies outside the package`);
  return path;
}

/** Adds the fixtures that `fixtures.json` in `dir` lists. Resolves to how many were new. */
export async function loadFixtures(db: Db, contract: Contract, dir: string): Promise<number> {
  const file = join(dir, 'fixtures.json');
  const listed = await readJson(file, Fixtures);
  return write(db, (tx) =>
    within(file, async () => {
      const fixtures: Fixture[] = [];
      for (const { key, stage_key, expected_result, expected_score, ...named } of listed) {
        await within(`fixture ${key}`, async () => {
          const stage = stageOf(contract, stage_key);
          const files: InputFiles = { artifacts: {}, reference: {} };
          for (const section of SECTIONS) {
            for (const [role, name] of Object.entries(named[section])) files[section][role] = await inside(dir, name);
          }
          const inputs = await storeInputs(tx, contract, stage, files);
          fixtures.push({
            contract_id: contract.id,
            stage_key: stage.key,
            key,
            inputs,
            expected_result,
            expected_score,
          });
        });
      }
      return addFixtures(tx, fixtures);
    }),
  );
}

async function pin(
  db: Db,
  dir: string,
  { runtime, program, entrypoint, limits }: z.output<typeof Manifest>,
): Promise<Pinned> {
  if (runtime.image_ref.startsWith('tfp-builtin/'))
    throw new UsageError('runtime.image_ref: built-ins register themselves');
  if (!runtime.image_ref.startsWith('tfp-runtime/')) {
    if (program) throw new UsageError('program: only a script checker has one, on a tfp-runtime/ image');
    if (!runtime.image_digest) throw new UsageError('runtime.image_digest: a container must be pinned by its digest');
    if (!entrypoint) throw new UsageError('entrypoint: a container needs one');
    return { runtime: { ...runtime, image_digest: runtime.image_digest }, entrypoint, limits };
  }
  const image_digest = await runtimeDigest(db, runtime.image_ref);
  if (!image_digest)
    throw new UsageError(
      `runtime.image_ref: ${printable(runtime.image_ref)} is not in the catalogue; see \`assay verifier runtime add\``,
    );
  if ((runtime.image_digest ?? image_digest) !== image_digest)
    throw new UsageError(`runtime.image_digest: the catalogue pins ${image_digest}`);
  if (entrypoint) throw new UsageError("entrypoint: a script checker is run by its runtime's fixed command");
  if (!program) throw new UsageError('program: a script checker needs one');
  const bytes = await within('program', async () => readRegularFile(await inside(dir, program), MAX_PROGRAM_BYTES));
  if (bytes.length === 0) throw new UsageError(`program: ${printable(program)} is empty`);
  await putBlob(db, REGISTRY, bytes);
  const stored = { filename: basename(program), content_hash: digestOf(bytes), size_bytes: bytes.length };
  return { runtime: { ...runtime, image_digest }, entrypoint: SCRIPT_ENTRYPOINT, limits, program: stored };
}

/** Registers the next version of the package's stage, as pending. `runtime` replaces a script's own. */
export async function registerPackage(db: Db, dir: string, runtime?: string): Promise<Implementation> {
  const file = join(dir, 'verifier.json');
  const manifest = await readJson(file, Manifest);
  const { contract } = manifest;
  if (runtime) manifest.runtime = { kind: 'container', image_ref: runtime };
  return write(db, async (tx) => {
    const { stage, pinned } = await within(file, async () => {
      if (builtinOf(contract.id)) {
        throw new UsageError(
          'contract.id: only a built-in can implement this contract, since expected values must stay outside the sandbox',
        );
      }
      await ensureContract(tx, contract);
      return {
        stage: { contract_id: contract.id, stage_key: stageOf(contract, manifest.stage_key).key },
        pinned: await pin(tx, dir, manifest),
      };
    });
    await loadFixtures(tx, contract, dir);
    if ((await fixturesOf(tx, stage)).length === 0)
      throw new UsageError(`${join(dir, 'fixtures.json')}: stage ${stage.stage_key} needs a fixture`);
    return storeImplementation(
      tx,
      { ...stage, kind: pinned.program ? 'script' : 'container' },
      pinned,
      manifest.source,
    );
  });
}
