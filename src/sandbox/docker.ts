// The production backend: one never-reused container for each program.
import type { Backend, Sandbox, SandboxSpec } from './backend.js';
import type { Engine } from './engine.js';

/** Shared memory, semaphores and queues would outlive the case that made them. */
const NO_IPC = { 'kernel.shmmni': '0', 'kernel.msgmni': '0', 'kernel.sem': '0 0 0 0', 'fs.mqueue.queues_max': '0' };

export function dockerBackend(engine: Engine): Backend {
  const imageIds = new Map<string, string>();

  async function start({ image, pythonArgs, env, limits }: SandboxSpec): Promise<Sandbox> {
    const id = imageIds.get(image) ?? (await engine.findImage(image));
    if (!id)
      throw new Error(`Docker does not have the image ${image}; \`assay doctor --pull\` gets it, or says how to`);
    imageIds.set(image, id);
    const scratch = `size=${limits.scratchBytes},nr_inodes=16384,mode=1777`;
    return engine.startAttached(id, ['python3', ...pythonArgs], limits, {
      Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
      HostConfig: { Tmpfs: { '/tmp': `exec,${scratch}`, '/dev/shm': scratch }, Sysctls: NO_IPC },
    });
  }

  return { name: 'docker', hasCgroups: true, start, removeOrphans: () => engine.removeOrphans() };
}
