import { POLICY } from './policy.js';

/** How many miners are dealt a challenge. `fixedCount` replaces the fraction, and 0 means everyone. */
export function sampleSize(
  serving: number,
  quorum: number,
  fixedCount?: number,
  fraction: number = POLICY.sampleFraction,
): number {
  const wanted = fixedCount === undefined ? Math.ceil(serving * fraction) : fixedCount || serving;
  return Math.min(serving, Math.max(1, quorum, wanted));
}

export interface Deal {
  sample: number[];
  /** The uids still waiting for their turn. */
  rotation: number[];
}

/** Draws from the front of the rotation, so every serving miner gets a turn before any gets a second. */
export function deal(
  rotation: readonly number[],
  serving: readonly number[],
  size: number,
  random: () => number,
): Deal {
  if (size >= serving.length) return { sample: serving.toSorted((a, b) => a - b), rotation: [...rotation] };
  const stillServing = new Set(serving);
  const queue = rotation.filter((uid) => stillServing.has(uid));
  const sample = new Set<number>();
  while (sample.size < size) {
    const uid = queue.shift();
    if (uid === undefined) queue.push(...shuffled(serving, random));
    else if (sample.has(uid)) queue.push(uid);
    else sample.add(uid);
  }
  return { sample: [...sample], rotation: queue };
}

function shuffled(uids: readonly number[], random: () => number): number[] {
  return uids
    .map((uid) => ({ uid, place: random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ uid }) => uid);
}
