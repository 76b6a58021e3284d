import type { Db } from '../ledger/db.js';
import { readStandings, type Standing } from '../ledger/scores.js';

export interface ScoreRow {
  uid: number;
  hotkey: string;
  score: number;
  weight: number;
  /** How many observations the score rests on. */
  observations: number;
}

export function scoreRow({ uid, hotkey, score, weight, window }: Standing): ScoreRow {
  return { uid, hotkey, score, weight, observations: window.length };
}

/** Every registered miner, in uid order. */
export async function scoreRows(db: Db): Promise<ScoreRow[]> {
  return (await readStandings(db)).map(scoreRow);
}

export const bestFirst = <T extends { uid: number; score: number }>(rows: readonly T[]): T[] =>
  rows.toSorted((a, b) => b.score - a.score || a.uid - b.uid);
