// Runs a container once on the fixed `/input` and `/output` interface, with no host path mounted.
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type Docker from 'dockerode';
import tar from 'tar-stream';
import type { Limits } from './backend.js';
import { deadline, type Engine } from './engine.js';
import { type Output, readOutput } from './output.js';

/**
 * A volume in memory lasts only while something has it mounted. This does, and says whether one has been full.
 * It keeps looking, since a verifier's temporary file is gone by the time that it exits.
 */
const HOLDER = `import os, select
full = False
while True:
    asked = select.select([0], [], [], 0.002)[0]
    full = full or any(min(s.f_bavail, s.f_favail) == 0 for s in map(os.statvfs, ("/output", "/tmp")))
    if asked:
        if not os.read(0, 1):
            break
        print(full, flush=True)`;
const HOLDER_LIMITS: Limits = { memoryBytes: 64 * 2 ** 20, cpus: 1, pids: 4096, scratchBytes: 0 };
const HOLDER_USER = '65533:65533';

export interface Job {
  image: string;
  /** Any image with Python. */
  holderImage: string;
  argv: string[];
  /** By their path below `/input`. */
  files: Map<string, Buffer>;
  limits: Limits;
  timeoutS: number;
  signal: AbortSignal;
}

export type JobEnd = Output | 'timeout' | 'memory_limit' | 'disk_limit' | 'output_limit' | 'not_started';

function archiveOf(files: Job['files']): Promise<Buffer> {
  const pack = tar.pack();
  for (const [name, content] of files) pack.entry({ name, mode: 0o444 }, content);
  pack.finalize();
  return buffer(pack as unknown as Readable);
}

export async function runJob(engine: Engine, job: Job): Promise<JobEnd> {
  const undo: (() => Promise<void>)[] = [];
  try {
    const mounts: Docker.MountSettings[] = [];
    for (const Target of ['/input', '/output', '/tmp']) {
      const Source = await engine.createVolume(Target === '/input' ? undefined : job.limits.scratchBytes);
      undo.push(() => engine.removeVolume(Source));
      mounts.push({
        Type: 'volume',
        Source,
        Target,
        VolumeOptions: { NoCopy: true } as Docker.MountSettings['VolumeOptions'],
      });
    }
    const holder = await engine.startAttached(job.holderImage, ['python3', '-I', '-S', '-c', HOLDER], HOLDER_LIMITS, {
      User: HOLDER_USER,
      HostConfig: { Mounts: mounts },
    });
    undo.push(holder.remove);
    const held = engine.docker.getContainer(holder.name);
    await held.putArchive(await archiveOf(job.files), { path: '/input', ...deadline() });

    // A volume that the image declares would be writable, and on the host's disk with no cap.
    const declared = Object.keys(
      (await engine.docker.getImage(job.image).inspect(deadline() as object)).Config.Volumes ?? {},
    );
    const container = await engine.create(job.image, job.argv, job.limits, {
      HostConfig: {
        Mounts: mounts.map((mount) => ({ ...mount, ReadOnly: mount.Target === '/input' })),
        Tmpfs: Object.fromEntries(
          declared.filter((path) => !mounts.some(({ Target }) => Target === path)).map((path) => [path, 'ro']),
        ),
        // It dies with the holder, and the holder with this process.
        PidMode: `container:${holder.name}`,
      },
    });
    undo.push(() => engine.remove(container.id));

    const ended = await runToEnd(container, job);
    if (ended) return ended;
    holder.stdin.write('\n');
    const [full] = (await once(holder.stdout, 'data', { signal: deadline().abortSignal })) as [Buffer];
    if (full.includes('True')) return 'disk_limit';
    return (
      (await readOutput((await held.getArchive({ path: '/output', ...deadline() })) as Readable)) ?? 'output_limit'
    );
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

async function runToEnd(container: Docker.Container, { timeoutS, signal }: Job): Promise<JobEnd | undefined> {
  try {
    await container.start(deadline());
  } catch (error) {
    // The daemon answers 400 when the entrypoint cannot be executed.
    if ((error as { statusCode?: number }).statusCode === 400) return 'not_started';
    throw error;
  }
  const timeout = AbortSignal.timeout(1000 * timeoutS);
  await container.wait({ abortSignal: AbortSignal.any([timeout, signal]) }).catch((error: unknown) => {
    if (!timeout.aborted) throw error;
  });
  const { State } = await container.inspect(deadline());
  if (State.OOMKilled) return 'memory_limit';
  return State.Running ? 'timeout' : undefined;
}
