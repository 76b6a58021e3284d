import { pipeline } from 'node:stream/promises';
import { createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { codeOf } from '../rules/errors.js';

export const REQUEST_HEADERS = { 'Content-Type': 'application/json', 'Accept-Encoding': 'gzip, deflate' };

export type BodyFault = 'too_large' | 'bad_encoding';

class TooLarge extends Error {}

function capped(maxBytes: number): (chunks: AsyncIterable<Buffer>) => AsyncGenerator<Buffer> {
  return async function* (chunks) {
    let size = 0;
    for await (const chunk of chunks) {
      if ((size += chunk.length) > maxBytes) throw new TooLarge();
      yield chunk;
    }
  };
}

/** Reads and decodes a body, and stops as soon as it passes the cap. A broken connection throws. */
export async function readBody({ headers, body }: Dispatcher.ResponseData, cap: number): Promise<Buffer | BodyFault> {
  const encoding = String(headers['content-encoding'] || 'identity').toLowerCase();
  // Encoding can make a body a little longer. The cap on encoded bytes ends an endless stream that decodes to nothing.
  const encodedCap = encoding === 'identity' ? cap : 2 * cap + 1024;
  const chunks: Buffer[] = [];
  const collect = async (source: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of capped(cap)(source)) chunks.push(chunk);
  };
  try {
    if (Number(headers['content-length']) > encodedCap) return 'too_large';
    if (encoding === 'identity') await collect(body);
    // Stacked encodings multiply, so they are refused with the unknown ones.
    else if (encoding !== 'gzip' && encoding !== 'deflate') return 'bad_encoding';
    else await collect(unzipped(capped(encodedCap)(body)));
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof TooLarge) return 'too_large';
    if (codeOf(error)?.startsWith('Z_')) return 'bad_encoding';
    throw error;
  } finally {
    body.on('error', () => {}).destroy();
  }
}

function unzipped(source: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const unzip = createUnzip();
  // A failure reaches the reader through the stream itself.
  pipeline(source, unzip).catch(() => {});
  return unzip;
}
