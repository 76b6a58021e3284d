// The Docker Engine API, with a deadline on every call and a label on everything that we create.
import { randomUUID } from 'node:crypto';
import { type Duplex, PassThrough } from 'node:stream';
import Docker from 'dockerode';
import { messageOf } from '../rules/errors.js';
import type { Settings } from '../settings/schema.js';
import { type Limits, NOBODY, type Sandbox, tailOf } from './backend.js';

export const OWNER_LABEL = 'assay.owner';
/** A daemon that takes longer than this counts as hung. */
const CALL_LIMIT_MS = 20_000;
/** No live owner leaves a container stopped, or a volume unused, for this long. */
const ABANDONED_AFTER_MS = 2 * 3_600_000;

export type EngineSettings = Pick<Settings, 'DOCKER_HOST' | 'DOCKER_RUNTIME'>;

export const deadline = (ms = CALL_LIMIT_MS): { abortSignal: AbortSignal } => ({
  abortSignal: AbortSignal.timeout(ms),
});

const statusOf = (error: unknown): unknown => (error as { statusCode?: number }).statusCode;

function addressOf(host = 'unix:///var/run/docker.sock'): Docker.DockerOptions {
  if (host.startsWith('unix://')) return { socketPath: host.slice('unix://'.length), host: undefined };
  const { hostname, port } = new URL(host);
  return { host: hostname, port, socketPath: undefined };
}

export class Engine {
  readonly docker: Docker;
  /** The names of what this process has created and not yet given up. */
  readonly #inUse = new Set<string>();

  /** `owner` stays the same across a restart, and differs between processes that run side by side. */
  constructor(
    private readonly settings: EngineSettings,
    private readonly owner: string,
  ) {
    this.docker = new Docker(addressOf(settings.DOCKER_HOST));
  }

  answers(): Promise<boolean> {
    return this.docker.listImages(deadline(3000)).then(Boolean, () => false);
  }

  /** Finds a local image by its id or repository digest. A tag is never consulted, and nothing is pulled. */
  async findImage(pinned: string): Promise<string | undefined> {
    const digest = pinned.slice(pinned.indexOf('sha256:'));
    const images = await this.docker.listImages({ all: true, ...deadline() }).catch((error: unknown) => {
      throw new Error(`Docker does not answer: ${messageOf(error)}`);
    });
    return images.find(({ Id, RepoDigests }) => Id === digest || RepoDigests?.some((name) => name.endsWith(digest)))
      ?.Id;
  }

  async pull(pinned: string): Promise<void> {
    const progress = await this.docker.pull(pinned);
    await new Promise((resolve, reject) =>
      this.docker.modem.followProgress(progress, (error, events) => (error ? reject(error) : resolve(events))),
    );
  }

  #claim(): { name: string; Labels: Record<string, string> } {
    const name = `assay-${randomUUID()}`;
    this.#inUse.add(name);
    return { name, Labels: { [OWNER_LABEL]: this.owner } };
  }

  /** Creates a container with no network, no privileges and a read-only root. Its `id` is its name. */
  async create(
    Image: string,
    [program = '', ...args]: string[],
    limits: Limits,
    { HostConfig, ...options }: Docker.ContainerCreateOptions,
  ): Promise<Docker.Container> {
    const { name, Labels } = this.#claim();
    const confined = {
      NetworkMode: 'none',
      ReadonlyRootfs: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      IpcMode: 'private',
      CgroupnsMode: 'private',
      Memory: limits.memoryBytes,
      MemorySwap: limits.memoryBytes,
      NanoCpus: Math.round(1e9 * limits.cpus),
      PidsLimit: limits.pids,
      LogConfig: { Type: 'none', Config: {} },
      Runtime: this.settings.DOCKER_RUNTIME,
    };
    try {
      await this.docker.createContainer({
        name,
        Labels,
        Image,
        Entrypoint: [program],
        Cmd: args,
        User: `${NOBODY}:${NOBODY}`,
        WorkingDir: '/tmp',
        Healthcheck: { Test: ['NONE'] },
        // This halves the cost of a start, beside the mode above.
        NetworkDisabled: true,
        ...options,
        HostConfig: { ...confined, ...HostConfig },
        ...deadline(),
      });
    } catch (error) {
      this.#inUse.delete(name);
      throw error;
    }
    return this.docker.getContainer(name);
  }

  /** Starts a container whose program ends when its stdin does, so that it cannot outlive this process. */
  async startAttached(
    ...[image, argv, limits, options]: Parameters<Engine['create']>
  ): Promise<Sandbox & { name: string }> {
    const container = await this.create(image, argv, limits, {
      ...options,
      OpenStdin: true,
      StdinOnce: true,
      HostConfig: { ...options.HostConfig, AutoRemove: true, Init: false },
    });
    let socket: Duplex | undefined;
    try {
      socket = await this.#attach(container.id);
      const [stdin, stdout, stderr] = [socket, new PassThrough(), new PassThrough()];
      this.docker.modem.demuxStream(socket, stdout, stderr);
      socket.on('error', () => {}).on('close', () => stdout.end());
      socket.on('end', () => stdin.destroy());
      await container.start(deadline());
      const remove = async (): Promise<void> => {
        stdin.destroy();
        // Letting it exit is cheaper than having the daemon kill it.
        await container.wait({ condition: 'removed', ...deadline(5000) }).then(
          () => this.#inUse.delete(container.id),
          () => this.remove(container.id),
        );
      };
      return { name: container.id, stdin, stdout, complaint: tailOf(stderr), remove };
    } catch (error) {
      socket?.destroy();
      void this.remove(container.id);
      throw error;
    }
  }

  /** dockerode's own `attach` also sends its options as a body, which can reach the container's stdin. */
  #attach(name: string): Promise<Duplex> {
    const path = `/containers/${name}/attach?`;
    const options = { stream: true, stdin: true, stdout: true, stderr: true };
    const request = {
      method: 'POST',
      path,
      options,
      file: Buffer.alloc(0),
      hijack: true,
      statusCodes: {},
      ...deadline(),
    };
    return new Promise((resolve, reject) =>
      this.docker.modem.dial(request, (error, socket) => (error ? reject(error) : resolve(socket as Duplex))),
    );
  }

  async remove(name: string): Promise<void> {
    this.#inUse.delete(name);
    const container = this.docker.getContainer(name);
    await container
      .remove({ force: true, v: true, ...deadline(5000) })
      // The daemon is removing it already.
      .catch((error: unknown) => statusOf(error) === 409 && container.wait({ condition: 'removed', ...deadline(5000) }))
      .catch(() => {});
  }

  /** A volume on disk, or one in memory of this size. */
  async createVolume(sizeBytes?: number): Promise<string> {
    const { name, Labels } = this.#claim();
    const tmpfs = { type: 'tmpfs', device: 'tmpfs', o: `size=${sizeBytes},nr_inodes=16384,mode=1777` };
    await this.docker.createVolume({ Name: name, Labels, DriverOpts: sizeBytes ? tmpfs : {}, ...deadline() });
    return name;
  }

  async removeVolume(name: string): Promise<void> {
    this.#inUse.delete(name);
    await this.docker
      .getVolume(name)
      .remove(deadline())
      .catch(() => {});
  }

  async removeOrphans(): Promise<void> {
    const isOrphan = (name: string, labels: Record<string, string>, idleSince: number): boolean =>
      labels[OWNER_LABEL] === this.owner ? !this.#inUse.has(name) : Date.now() - idleSince > ABANDONED_AFTER_MS;

    const label = [OWNER_LABEL];
    for (const found of await this.docker.listContainers({ all: true, filters: { label }, ...deadline() })) {
      const name = found.Names[0]?.slice(1) ?? found.Id;
      if (isOrphan(name, found.Labels, found.State === 'running' ? Infinity : 1000 * found.Created))
        await this.remove(name);
    }
    const { Volumes } = await this.docker.listVolumes({ filters: { label, dangling: ['true'] }, ...deadline() });
    for (const { Name, Labels, CreatedAt } of (Volumes ?? []) as (Docker.VolumeInspectInfo & { CreatedAt: string })[]) {
      if (isOrphan(Name, Labels, Date.parse(CreatedAt))) await this.removeVolume(Name);
    }
  }
}
