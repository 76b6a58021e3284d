import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';

/** A file that ships with Assay. Source and build lie equally deep, so both resolve to the same file. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL('../..', import.meta.url)), ...parts);
}

/** Where Assay keeps the programs that it installs. */
export function cachePath(...parts: string[]): string {
  // Root's sandboxes run as another user, who cannot read root's home folder.
  const usual = process.getuid?.() === 0 ? '/var/cache/assay' : envPaths('assay', { suffix: '' }).cache;
  return join(process.env.ASSAY_CACHE_DIR ?? usual, ...parts);
}
