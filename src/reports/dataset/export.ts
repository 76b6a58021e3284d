// Appends each scored round to the dataset exactly once. The ledger notes where the shards ended before a round's
// first line, so after a kill or a full disk the lines that arrived can be told from those that did not.
import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Db } from '../../ledger/db.js';
import { getRound, type Round, updateRound } from '../../ledger/rounds.js';
import { JsonError, parseExact } from '../../protocol/exact-json.js';
import { messageOf } from '../../rules/errors.js';
import type { Settings } from '../../settings/schema.js';
import { dumps } from '../python-json.js';
import { type DatasetRecord, recordsOf, SERIES, type Series } from './lines.js';
import { type Position, Shards } from './shards.js';

interface Place {
  dataDir: string;
  settings: Settings;
}

const oneAtATime = pLimit(1);

export const datasetDir = ({ dataDir, settings }: Place): string =>
  resolve(settings.DATASET_DIR ?? join(dataDir, 'rollouts'));

/** Exports every scored round that is still waiting. If it throws, a later call catches up. */
export function exportDataset(db: Db, place: Place): Promise<void> {
  return oneAtATime(async () => {
    const unreadable: string[] = [];
    for (const id of await unexportedRounds(db)) {
      const round = await getRound(db, id);
      // One damaged round must not hold back the rest.
      const records = await recordsOf(db, round, place.settings).catch((error: unknown) => {
        unreadable.push(`Round ${id} cannot be exported: ${messageOf(error)}`);
      });
      if (records) await appendRound(db, datasetDir(place), round, records);
    }
    if (unreadable.length > 0) throw new Error(unreadable[0]);
  });
}

/** Oldest first, except that a half-written round leads, so that nothing comes between its lines. */
export async function unexportedRounds(db: Db): Promise<number[]> {
  const waiting = await db
    .selectFrom('rounds')
    .select(['id', 'export_from'])
    .where('scored_at', 'is not', null)
    .where('exported_at', 'is', null)
    .orderBy('id')
    .execute();
  return waiting.sort((a, b) => Number(!a.export_from) - Number(!b.export_from)).map(({ id }) => id);
}

async function appendRound(db: Db, dir: string, round: Round, records: Record<Series, DatasetRecord[]>): Promise<void> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const shards = { rollouts: new Shards(dir, 'rollouts'), problems: new Shards(dir, 'problems') };
  const from = round.export_from
    ? (JSON.parse(round.export_from) as Record<Series, Position>)
    : { rollouts: await shards.rollouts.end(), problems: await shards.problems.end() };
  if (!round.export_from) await updateRound(db, round.id, { export_from: JSON.stringify(from) });

  for (const series of SERIES) {
    const written = new Set<string | undefined>();
    for await (const line of shards[series].linesFrom(from[series])) written.add(keyOfLine(line));
    const missing = records[series].filter((record) => !written.has(keyOf(record.problem_id, record.miner_uid)));
    await shards[series].append(missing.map((record) => dumps(record)));
  }
  await updateRound(db, round.id, { exported_at: Date.now() });
}

/** Not the whole line, since a regrade or a new setting may change its labels between two tries. */
const keyOf = (problemId: unknown, uid: unknown): string => `${String(uid)} ${String(problemId)}`;

function keyOfLine(line: string): string | undefined {
  try {
    const record = parseExact(line);
    return record instanceof Map ? keyOf(record.get('problem_id'), record.get('miner_uid')) : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}
