type Close = () => unknown;

/** What a process has opened, to be closed in the reverse order. */
export class Closers {
  readonly #stack: Close[] = [];

  /** Runs a start-up. If it fails, what it had opened is closed; if not, that is left to what it returns. */
  static async unlessItFails<T>(start: (closers: Closers) => Promise<T>): Promise<T> {
    const closers = new Closers();
    try {
      return await start(closers);
    } catch (error) {
      await closers.close().catch(() => {});
      throw error;
    }
  }

  add(close: Close): void {
    this.#stack.push(close);
  }

  own<T extends { close: Close }>(resource: T): T {
    this.add(() => resource.close());
    return resource;
  }

  /** Closes everything, even after one failure, and then throws the first. */
  async close(): Promise<void> {
    const failures: unknown[] = [];
    for (let close = this.#stack.pop(); close; close = this.#stack.pop()) {
      try {
        await close();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}
