// What every sandbox backend offers: one confined process, and a pipe each way.
import type { Readable, Writable } from 'node:stream';

/** The conventional unprivileged user, for both the uid and the gid. */
export const NOBODY = 65534;

export interface Limits {
  memoryBytes: number;
  cpus: number;
  pids: number;
  /** The size of `/tmp`, which is the working directory. */
  scratchBytes: number;
}

export interface SandboxSpec {
  /** A pinned image. Bubblewrap has none, and uses the host's Python. */
  image: string;
  /** The arguments of `python3`. */
  pythonArgs: string[];
  env: Record<string, string>;
  limits: Limits;
}

export interface Sandbox {
  stdin: Writable;
  /** Ends when the sandbox does. */
  stdout: Readable;
  /** The end of what it wrote to stderr. */
  complaint(): string;
  /** Never rejects: a sandbox that outlasts this is an orphan, and is swept up later. */
  remove(): Promise<void>;
}

export interface Backend {
  readonly name: 'docker' | 'bubblewrap';
  /** Whether it limits memory and processes itself. If not, the supervisor sets resource limits. */
  readonly hasCgroups: boolean;
  start(spec: SandboxSpec): Promise<Sandbox>;
  /** Removes what an earlier process of the same owner left behind, and nothing of anyone else's. */
  removeOrphans(): Promise<void>;
}

export function tailOf(stream: Readable): () => string {
  let tail = '';
  stream.on('data', (text: Buffer) => (tail = (tail + text.toString()).slice(-300)));
  return () => tail.trim();
}
