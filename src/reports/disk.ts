import { existsSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { dirname } from 'node:path';

/** The least free space among the disks that hold these absolute paths, or will once they are made. */
export async function freeBytes(paths: readonly string[]): Promise<number> {
  const existing = (path: string): string => (existsSync(path) ? path : existing(dirname(path)));
  const disks = await Promise.all(paths.map((path) => statfs(existing(path))));
  return Math.min(...disks.map(({ bavail, bsize }) => bavail * bsize));
}
