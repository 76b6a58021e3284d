import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import lockfile from 'proper-lockfile';
import which from 'which';
import { messageOf, UsageError } from '../rules/errors.js';
import { cachePath } from './paths.js';

/** Keeps the installer's downloads and its list of environments out of the home folder. */
const INSIDE_CACHE = {
  MAMBA_ROOT_PREFIX: cachePath('conda'),
  CONDA_PKGS_DIRS: cachePath('conda', 'pkgs'),
  MAMBA_REGISTER_ENVS: 'false',
  CONDA_REGISTER_ENVS: 'false',
};

/** Installs conda-forge packages into the cache, once, and returns their prefix; undefined if there is no installer. */
export async function condaPrefix(name: string, packages: string[]): Promise<string | undefined> {
  const prefix = cachePath(name);
  const complete = join(prefix, '.complete');
  if (existsSync(complete)) return prefix;
  const installer = (await which('micromamba', { nothrow: true })) ?? (await which('conda', { nothrow: true }));
  if (!installer) return undefined;

  await mkdir(cachePath(), { recursive: true });
  const unlock = await lockfile.lock(prefix, { realpath: false, retries: { retries: 900, maxTimeout: 1000 } });
  try {
    if (existsSync(complete)) return prefix;
    process.stderr.write(`Installing ${packages.join(', ')} from conda-forge into ${prefix}\n`);
    await rm(prefix, { recursive: true, force: true });
    const args = ['create', '--quiet', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)(installer, [...args, ...packages], { env: { ...process.env, ...INSIDE_CACHE } });
    await writeFile(complete, '');
    return prefix;
  } catch (error) {
    throw new UsageError(`Could not install ${packages.join(', ')}; put them on PATH yourself. ${messageOf(error)}`);
  } finally {
    await unlock();
  }
}
