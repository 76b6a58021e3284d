// Executes a container or script implementation, and reads its verdict.
import { z } from 'zod';
import { getBlob, putBlob, REGISTRY } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import type { Implementation } from '../ledger/implementations.js';
import { pinnedOf } from '../ledger/records.js';
import type { Inputs } from '../ledger/runs.js';
import type { Execution } from '../ledger/verifications.js';
import { decodeMessage } from '../protocol/decode.js';
import { deadline, type Engine } from '../sandbox/engine.js';
import { type Job, runJob } from '../sandbox/job.js';
import { SECTIONS } from './inputs.js';
import { CHECKER_PATH } from './package.js';

const MIB = 2 ** 20;
const PIDS = 512;
const EVIDENCE = 'evidence/';

/** `error` is not among these: it is the machinery's to say. */
const ResultFile = z.object({
  result: z.enum(['verified', 'refuted', 'inconclusive']),
  score: z.number().nullable().default(null),
});

export type Images = Pick<Job, 'image' | 'holderImage'>;

/** Docker is the one backend for these. Throws, naming the requirement, if it does not fit. */
export async function chooseBackend(engine: Engine, implementation: Implementation, ownImage: string): Promise<Images> {
  const { runtime, limits, program } = pinnedOf(implementation);
  const unmet = (requirement: string): Error => new Error(`No backend fits ${implementation.id}: ${requirement}.`);
  if (!(await engine.answers())) throw unmet('runtime.kind is container, and no Docker daemon answers');
  const host = (await (engine.docker.info as (options: object) => Promise<unknown>)(deadline())) as {
    NCPU: number;
    MemTotal: number;
  };
  const hostMb = Math.floor(host.MemTotal / MIB);
  if (limits.vcpu > host.NCPU) throw unmet(`limits.vcpu is ${limits.vcpu}, and Docker has ${host.NCPU}`);
  if (limits.memory_mb > hostMb) throw unmet(`limits.memory_mb is ${limits.memory_mb}, and Docker has ${hostMb}`);
  if (limits.disk_mb > hostMb)
    throw unmet(`limits.disk_mb is ${limits.disk_mb}, and Docker has ${hostMb} of memory to keep it in`);
  const image = await engine.findImage(runtime.image_digest);
  if (!image)
    throw unmet(`runtime.image_digest ${runtime.image_digest} is not loaded in Docker, and a run never pulls`);
  const holderImage = program ? image : await engine.findImage(ownImage);
  if (!holderImage)
    throw unmet(
      `its files are held by a container of DOCKER_IMAGE, which is not loaded; \`assay doctor --pull\` fetches it`,
    );
  return { image, holderImage };
}

async function inputFiles(db: Db, implementation: Implementation, inputs: Inputs): Promise<Job['files']> {
  const files = new Map<string, Buffer>();
  const listed: Record<string, Record<string, object>> = {};
  for (const section of SECTIONS) {
    const entries: Record<string, object> = (listed[section] = {});
    for (const [key, sha256] of Object.entries(inputs[section])) {
      const [path, content] = [
        `${section}/${key}/${inputs.names?.[`${section}/${key}`] ?? key}`,
        await getBlob(db, sha256),
      ];
      files.set(path, content);
      entries[key] = { path: `/input/${path}`, sha256, size_bytes: content.length };
    }
  }
  const { id: implementation_id, contract_id: verifier_contract_id, stage_key } = implementation;
  files.set(
    'manifest.json',
    Buffer.from(JSON.stringify({ verifier_contract_id, stage_key, implementation_id, ...listed })),
  );
  const { program } = pinnedOf(implementation);
  if (program) files.set(CHECKER_PATH, await getBlob(db, program.content_hash.replace('sha256:', '')));
  return files;
}

export async function executeContainer(
  { db, engine, images }: { db: Db; engine: Engine; images: Images },
  implementation: Implementation,
  inputs: Inputs,
  signal: AbortSignal,
): Promise<Execution> {
  const { entrypoint, limits } = pinnedOf(implementation);
  const ended = await runJob(engine, {
    ...images,
    argv: entrypoint,
    files: await inputFiles(db, implementation, inputs),
    limits: { memoryBytes: limits.memory_mb * MIB, cpus: limits.vcpu, pids: PIDS, scratchBytes: limits.disk_mb * MIB },
    timeoutS: limits.timeout_seconds,
    signal,
  });
  const execution = { score: null, backend: 'docker', evidence: {} };
  if (typeof ended === 'string')
    return { ...execution, result: ended === 'not_started' ? 'error' : 'inconclusive', reason: ended };

  const kept: [string, string][] = [];
  for (const [path, content] of ended.files) {
    if (path.startsWith(EVIDENCE)) kept.push([path.slice(EVIDENCE.length), await putBlob(db, REGISTRY, content)]);
  }
  const evidence = Object.fromEntries(kept);
  const written = ended.files.get('result.json');
  const verdict = written && decodeMessage(ResultFile, written);
  if (!verdict?.ok)
    return { ...execution, evidence, result: 'error', reason: written ? 'malformed_result' : 'missing_result' };
  return { ...execution, evidence, ...verdict.value, reason: ended.dropped ? 'output_dropped' : null };
}
