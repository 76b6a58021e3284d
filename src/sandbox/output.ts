// Reads a verifier's `/output` from its archive, in memory. Nothing in it is ever written to the host's disk.
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';

const MAX_BYTES = 16 * 2 ** 20;
const MAX_ENTRIES = 512;
const PLAIN_PATH = /^(?=.{1,200}$)[\p{L}\p{N}_][\p{L}\p{N}_ .,+=@-]*(\/[\p{L}\p{N}_][\p{L}\p{N}_ .,+=@-]*)*$/u;

export interface Output {
  /** Regular files with plain names, by their path below `/output`. */
  files: Map<string, Buffer>;
  /** Whether a link, a device or an odd name was left out. */
  dropped: boolean;
}

/** Undefined for a flood. Sizes are counted here, since a sparse file can pass the volume's own cap. */
export async function readOutput(archive: Readable): Promise<Output | undefined> {
  const entries = tar.extract();
  archive.on('error', (error) => entries.destroy(error)).pipe(entries as unknown as NodeJS.WritableStream);
  const output: Output = { files: new Map(), dropped: false };
  let [bytes, count] = [0, 0];
  try {
    for await (const entry of entries) {
      const { name, type, size = 0 } = entry.header;
      if ((bytes += size) > MAX_BYTES || ++count > MAX_ENTRIES) return undefined;
      const [path, content] = [name.replace(/^output\//, ''), await buffer(entry as unknown as Readable)];
      if (type === 'file' && PLAIN_PATH.test(path)) output.files.set(path, content);
      else if (type !== 'directory') output.dropped = true;
    }
    return output;
  } finally {
    archive.destroy();
  }
}
