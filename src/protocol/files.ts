// The files that operators hand to Assay, and get from it.
import { randomUUID } from 'node:crypto';
import { readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';

export async function readRegularFile(path: string, maxBytes: number): Promise<Buffer> {
  try {
    const found = await stat(path);
    if (!found.isFile()) throw new Error('it is not a regular file');
    if (found.size > maxBytes) throw new Error(`it has ${found.size} bytes, and the limit is ${maxBytes / 1024} KiB`);
    return await readFile(path);
  } catch (error) {
    throw new UsageError(`cannot use ${printable(path, 400)}: ${printable(messageOf(error), 400)}`);
  }
}

/**
 * No reader ever sees part of the text, and the file is a new one, so it inherits no wider mode.
 * Not `write-file-atomic`, which takes the short write of a full disk for a whole one.
 */
export async function replaceFile(path: string, text: string, mode?: number): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, text, { mode, flag: 'wx', flush: true });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
