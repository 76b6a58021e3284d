import { MAX_SKEW_MS } from '../rules/policy.js';
import type { EpistulaHeaders } from './epistula.js';

/** The request ids that a receiver has seen. Each is kept for as long as its signature would be fresh. */
export class ReplayCache {
  readonly #staleAt = new Map<string, number>();

  constructor(private readonly capacity = 100_000) {}

  /** False for a repeat. When full it refuses new requests, since evicting would let an old one through. */
  admit(headers: EpistulaHeaders, nowMs: number = Date.now()): boolean {
    for (const [uuid, staleAt] of this.#staleAt) {
      if (staleAt >= nowMs) break;
      this.#staleAt.delete(uuid);
    }
    const uuid = headers['Epistula-Uuid'];
    if (this.#staleAt.has(uuid) || this.#staleAt.size >= this.capacity) return false;
    this.#staleAt.set(uuid, Number(headers['Epistula-Timestamp']) + MAX_SKEW_MS);
    return true;
  }
}
