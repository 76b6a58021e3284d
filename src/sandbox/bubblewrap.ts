// The backend for hosts with no Docker daemon. It has namespaces, but neither cgroups nor a system call filter.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { UsageError } from '../rules/errors.js';
import { condaPrefix } from '../settings/conda.js';
import { type Backend, NOBODY, type Sandbox, type SandboxSpec, tailOf } from './backend.js';

/** The process limit does not hold for root, even inside a user namespace. */
const unprivileged = { cwd: '/', env: {}, ...(process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY }) };

const DESCRIBE_PYTHON = `import ctypes, os, sys
assert sys.version_info >= (3, 11)
print(os.path.realpath(sys.executable), os.path.realpath(sys.base_prefix), sep="\\n")`;

/** The first program of this name that works for the sandbox's user, from PATH or else conda-forge, and its output. */
async function find(name: string, args: string[], condaPackage: string): Promise<{ path: string; lines: string[] }> {
  const sources = [
    () => which(name, { all: true, nothrow: true }),
    () => condaPrefix(name, [condaPackage]).then((prefix) => prefix && [join(prefix, 'bin', name)]),
  ];
  for (const source of sources) {
    for (const path of (await source()) || []) {
      const answer = await promisify(execFile)(path, args, unprivileged).catch(() => undefined);
      if (answer) return { path, lines: answer.stdout.trim().split('\n') };
    }
  }
  throw new UsageError(
    `No sandbox is available: no Docker daemon is in use, and no usable ${name} was found. ` +
      'Start Docker, or install bubblewrap and Python 3.11 or later, or put micromamba on PATH.',
  );
}

export async function openBubblewrap(): Promise<Backend> {
  if (process.platform !== 'linux') throw new UsageError('No sandbox is available: start Docker, or use Linux.');
  const bwrap = await find('bwrap', ['--version'], 'bubblewrap');
  const [python = '', prefix = ''] = (await find('python3', ['-I', '-c', DESCRIBE_PYTHON], 'python=3.12')).lines;
  // Python must lie at its own path: moved, it would load the system's library instead.
  const readable = ['/usr/lib', '/usr/lib64', '/lib', '/lib64', join(prefix, 'lib'), python];

  async function start({ pythonArgs, env, limits }: SandboxSpec): Promise<Sandbox> {
    const args = [
      ['--unshare-all', '--as-pid-1', '--new-session', '--die-with-parent', '--cap-drop', 'ALL', '--chdir', '/tmp'],
      ['--proc', '/proc', '--dev', '/dev'],
      ...['/tmp', '/dev/shm'].map((path) => ['--size', String(limits.scratchBytes), '--tmpfs', path]),
      ...readable.map((path) => ['--ro-bind-try', path, path]),
      ['--remount-ro', '/dev', '--remount-ro', '/', python, ...pythonArgs],
    ].flat();
    // Each further arena would reserve 64 MiB of the address space that stands in for the memory limit.
    const child = spawn(bwrap.path, args, { ...unprivileged, detached: true, env: { ...env, MALLOC_ARENA_MAX: '1' } });
    await once(child, 'spawn');
    const exited = once(child, 'exit');
    return {
      stdin: child.stdin.on('error', () => {}),
      stdout: child.stdout,
      complaint: tailOf(child.stderr),
      async remove() {
        child.kill('SIGKILL');
        child.stdin.destroy();
        await exited;
      },
    };
  }

  // A sandbox dies with its parent, so there are no orphans.
  return { name: 'bubblewrap', hasCgroups: false, start, removeOrphans: async () => {} };
}
