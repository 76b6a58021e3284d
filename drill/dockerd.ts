// A Docker daemon of the drill's own, so that killing it harms nothing else. It needs root.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import which from 'which';
import { Engine } from '../src/sandbox/engine.js';

const START_LIMIT_MS = 120_000;

export const canStartDockerd = process.getuid?.() === 0 && which.sync('dockerd', { nothrow: true }) !== null;

export class Dockerd {
  readonly host: string;
  readonly engine: Engine;
  #process: ChildProcess | undefined;

  constructor(private readonly dir: string) {
    this.host = `unix://${dir}/docker.sock`;
    this.engine = new Engine({ DOCKER_HOST: this.host }, '');
  }

  async start(): Promise<void> {
    const { dir, host } = this;
    const places = [
      '--data-root',
      `${dir}/data`,
      '--exec-root',
      `${dir}/exec`,
      '--pidfile',
      `${dir}/pid`,
      '--host',
      host,
    ];
    const noNetwork = ['--bridge=none', '--iptables=false', '--ip-forward=false', '--ip-masq=false'];
    for (const giveUpAt = Date.now() + START_LIMIT_MS; !(await this.engine.answers());) {
      if (Date.now() > giveUpAt) throw new Error(`dockerd does not start with: ${[...places, ...noNetwork].join(' ')}`);
      // A start fails while the last daemon's containerd is still going down.
      if (!this.#running)
        await rm(`${dir}/pid`, { force: true }).then(
          () => (this.#process = spawn('dockerd', [...places, ...noNetwork], { stdio: 'ignore' })),
        );
      await sleep(200);
    }
  }

  /** Copies an image from the daemon that DOCKER_HOST names. */
  async load(image: string): Promise<void> {
    await promisify(execFile)('sh', ['-c', 'docker save "$1" | docker --host "$2" load', 'sh', image, this.host]);
  }

  signal(signal: NodeJS.Signals): void {
    this.#process?.kill(signal);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    if (this.#running && this.#process?.kill(signal)) await once(this.#process, 'exit');
  }

  async close(): Promise<void> {
    await this.stop();
    // A daemon that was killed leaves its mounts behind.
    await promisify(execFile)('sh', [
      '-c',
      'findmnt --list --noheadings --output TARGET | grep -F "$1/" | sort -r | xargs -r umount',
      'sh',
      this.dir,
    ]);
  }

  get #running(): boolean {
    return this.#process?.exitCode === null && this.#process.signalCode === null;
  }
}
