import { type Db, write } from '../ledger/db.js';
import { type Graded, journalVerdicts } from '../ledger/runs.js';
import { requireAuthority } from './pin.js';

/** A kill loses at most this much grading, which is simply done again. */
const GATHER_MS = 250;

/** Verdicts that land close together share a transaction, since syncing each would cost more than grading it. */
export class Journal {
  #landed: Graded[] = [];
  #timer: NodeJS.Timeout | undefined;
  #written = Promise.resolve();

  constructor(
    private readonly db: Db,
    private readonly implementationId: string,
  ) {}

  add(graded: Graded): void {
    this.#landed.push(graded);
    // A failure is kept for whoever flushes next.
    this.#timer ??= setTimeout(() => void this.flush().catch(() => {}), GATHER_MS);
  }

  /** Resolves once everything that was added is stored. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const landed = this.#landed.splice(0);
    if (landed.length > 0) this.#written = this.#written.then(() => this.#write(landed));
    return this.#written;
  }

  #write(landed: Graded[]): Promise<void> {
    return write(this.db, async (tx) => {
      await requireAuthority(tx, this.implementationId);
      await journalVerdicts(tx, landed);
    });
  }
}
