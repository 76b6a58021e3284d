// A series of append-only JSON Lines files, such as `rollouts-00000.jsonl`, `rollouts-00001.jsonl` and so on.
import { createReadStream, existsSync } from 'node:fs';
import { appendFile, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';

const LINES_PER_SHARD = 1000;
const NEWLINE = Buffer.from('\n');

export interface Position {
  shard: number;
  offset: number;
}

export class Shards {
  constructor(
    private readonly dir: string,
    private readonly series: string,
  ) {}

  /** The end of the highest-numbered shard. Gaps are normal, since operators delete old shards. */
  async end(): Promise<Position> {
    const last = (await this.#numbers()).at(-1);
    return last === undefined ? { shard: 0, offset: 0 } : { shard: last, offset: (await stat(this.#file(last))).size };
  }

  async *linesFrom(from: Position): AsyncGenerator<string> {
    for (const shard of (await this.#numbers()).filter((number) => number >= from.shard)) {
      for await (const line of this.#lines(shard, shard === from.shard ? from.offset : 0)) yield line.toString();
    }
  }

  /** Appends the lines durably. A torn last line is finished if it began the first of them, and closed otherwise. */
  async append(texts: readonly string[]): Promise<void> {
    const lines = texts.map((text) => Buffer.from(`${text}\n`));
    let { shard } = await this.end();
    let count = 0;
    let torn: Buffer = Buffer.alloc(0);
    for await (const line of this.#lines(shard, 0)) {
      if (line.toString().trim()) count++;
      if (line.at(-1) !== NEWLINE[0]) torn = line;
    }
    if (torn.length > 0) {
      const rest = lines[0]?.subarray(0, torn.length).equals(torn) ? lines.shift()?.subarray(torn.length) : undefined;
      await this.#write(shard, [rest ?? NEWLINE]);
    }
    for (; lines.length > 0; shard++, count = 0) {
      if (count < LINES_PER_SHARD) await this.#write(shard, lines.splice(0, LINES_PER_SHARD - count));
    }
  }

  #file(shard: number): string {
    return join(this.dir, `${this.series}-${String(shard).padStart(5, '0')}.jsonl`);
  }

  async #numbers(): Promise<number[]> {
    const pattern = new RegExp(`^${this.series}-(\\d{5,})\\.jsonl$`);
    return (await readdir(this.dir))
      .flatMap((name) => pattern.exec(name)?.[1] ?? [])
      .map(Number)
      .sort((a, b) => a - b);
  }

  /** Private to the owner, since the problems series holds hidden cases. */
  #write(shard: number, parts: Buffer[]): Promise<void> {
    return appendFile(this.#file(shard), Buffer.concat(parts), { mode: 0o600, flush: true });
  }

  /** Bytes, with their newline if they have one: a torn line may end inside a character. */
  async *#lines(shard: number, start: number): AsyncGenerator<Buffer> {
    if (!existsSync(this.#file(shard))) return;
    let parts: Buffer[] = [];
    for await (let chunk of createReadStream(this.#file(shard), { start }) as AsyncIterable<Buffer>) {
      for (let end; (end = chunk.indexOf(NEWLINE) + 1) > 0; chunk = chunk.subarray(end), parts = []) {
        yield Buffer.concat([...parts, chunk.subarray(0, end)]);
      }
      if (chunk.length > 0) parts.push(chunk);
    }
    if (parts.length > 0) yield Buffer.concat(parts);
  }
}
