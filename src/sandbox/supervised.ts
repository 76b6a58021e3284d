// The host's side of its talk with a supervisor. `supervisor/serve.py` describes the frames.
import { readFileSync } from 'node:fs';
import { packagePath } from '../settings/paths.js';
import type { Backend, Limits, Sandbox } from './backend.js';

/** A supervisor at work speaks every second. */
const SILENCE_LIMIT_S = 20;
const MAX_FRAME_BYTES = 2 ** 20;

/** `-I` would ignore the hash seed, so its parts are given one by one. */
export const PYTHON_FLAGS = ['-S', '-s', '-P', '-B'];
/** With lazy binding, every child would look up the same library symbols again. */
const ENV = { PYTHONHASHSEED: '0', LANG: 'C.UTF-8', LD_BIND_NOW: '1' };

/** The compiler flag of `from __future__ import annotations`. */
const POSTPONED_ANNOTATIONS = 0x1000000;

/** Loads modules from the command line, so that any image with Python will do. */
const LOADER = `import sys
for name, source in zip(sys.argv[1::2], sys.argv[2::2]):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec", ${POSTPONED_ANNOTATIONS}), vars(module))`;

/** The supervisor's modules for one language, by name, in the order that they load. */
export function supervisorSources(language: string): Record<string, string> {
  const read = (name: string): string =>
    readFileSync(packagePath('src', 'sandbox', 'supervisor', `${name}.py`), 'utf8');
  return Object.fromEntries(['usage', 'confine', 'serve', language].map((name) => [name, read(name)]));
}

export interface Runtime {
  image: string;
  sources: Record<string, string>;
  limits: Limits;
  /** For each case. */
  deadlineS: number;
}

/** It is looked at once a second. */
export type Abortable = Pick<AbortSignal, 'throwIfAborted'>;

export interface Frame {
  status: string;
  payload: Buffer;
}

export function frames(parts: readonly string[]): Buffer {
  return Buffer.concat(
    parts.flatMap((part) => {
      const [length, bytes] = [Buffer.alloc(4), Buffer.from(part)];
      length.writeUInt32BE(bytes.length);
      return [length, bytes];
    }),
  );
}

/** One program in its sandbox, compiled and waiting for its cases. */
export class Supervised {
  #unread: Buffer = Buffer.alloc(0);
  #ended = false;
  #silentS = 0;
  #wake = (): void => {};

  private constructor(private readonly sandbox: Sandbox) {
    sandbox.stdout.on('data', (chunk: Buffer) => {
      this.#unread = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
      this.#silentS = 0;
      this.#wake();
    });
    sandbox.stdout.on('close', () => this.#end());
  }

  /** Resolves once the program is compiled, whether or not that worked. None of it has run. */
  static async start(backend: Backend, runtime: Runtime, code: string, signal: Abortable): Promise<Supervised> {
    const { image, sources, limits, deadlineS } = runtime;
    const pythonArgs = [...PYTHON_FLAGS, '-c', LOADER, ...Object.entries(sources).flat()];
    const supervised = new Supervised(await backend.start({ image, pythonArgs, env: ENV, limits }));
    const ownLimits = backend.hasCgroups ? [] : [limits.memoryBytes, limits.pids];
    supervised.sandbox.stdin.write(frames([[deadlineS, ...ownLimits].join(' '), code]));
    try {
      await supervised.next(signal);
      return supervised;
    } catch (error) {
      await supervised.remove();
      throw error;
    }
  }

  get alive(): boolean {
    return !this.#ended;
  }

  /** `inputs` holds one frame for each case. Each case then gives one result from `next`. */
  begin(entrypoint: string, count: number, inputs: Buffer, allCases: boolean): void {
    const { stdin } = this.sandbox;
    stdin.cork();
    stdin.write(frames([`${entrypoint} ${count} ${allCases}`]));
    stdin.write(inputs);
    stdin.uncork();
  }

  /** Rejects if the supervisor dies or falls silent. */
  async next(signal: Abortable): Promise<Frame> {
    for (;;) {
      const frame = this.#take();
      if (!frame) await this.#more(signal);
      else if (frame.status !== 'alive') return frame;
    }
  }

  stop(): void {
    this.sandbox.stdin.write('.');
  }

  remove(): Promise<void> {
    this.#end();
    return this.sandbox.remove();
  }

  #take(): Frame | undefined {
    if (this.#unread.length < 4) return undefined;
    const end = 4 + this.#unread.readUInt32BE();
    if (end > MAX_FRAME_BYTES) throw new Error('the supervisor broke its protocol');
    if (this.#unread.length < end) return undefined;
    const frame = this.#unread.subarray(4, end);
    this.#unread = this.#unread.subarray(end);
    const space = frame.indexOf(' ');
    return { status: frame.toString('latin1', 0, space), payload: frame.subarray(space + 1) };
  }

  async #more(signal: Abortable): Promise<void> {
    signal.throwIfAborted();
    if (this.#ended) throw new Error(`the supervisor died. ${this.sandbox.complaint()}`.trim());
    if (this.#silentS >= SILENCE_LIMIT_S) throw new Error('the sandbox fell silent');
    // Counted a second at a time, so that a stall of our own is not taken for the sandbox's silence.
    const tick = setTimeout(() => (this.#silentS++, this.#wake()), 1000);
    await new Promise<void>((resolve) => (this.#wake = resolve));
    clearTimeout(tick);
  }

  #end(): void {
    this.#ended = true;
    this.#wake();
  }
}
