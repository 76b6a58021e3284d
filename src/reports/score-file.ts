// The reference validator's `validator_scores.json`, in both of its versions.
import { z } from 'zod';
import type { History } from '../ledger/imports.js';
import type { Standing } from '../ledger/scores.js';
import { decodeFile } from '../protocol/decode.js';
import { POLICY } from '../rules/policy.js';
import { dumps } from './python-json.js';

const MAX_UIDS = 65_536;
/** The reference no longer uses it, but discards a file without it. */
const WINDOW_SECONDS = 57_600;
const YEAR_10000_S = 253_402_300_800;

const amount = z.number().min(0);
const byUid = <T extends z.ZodType>(value: T): z.ZodRecord<z.ZodString, T> =>
  z.record(z.string().regex(/^(0|[1-9]\d{0,4})$/), value);
const hotkeys = byUid(z.string().regex(/^[!-~]{1,256}$/, 'must be a hotkey'));

const ScoreFile = z.discriminatedUnion(
  'version',
  [
    z.object({ version: z.literal(1), scores: z.array(amount).max(MAX_UIDS), hotkeys }),
    z.object({
      version: z.literal(2),
      num_uids: z.int().min(0).max(MAX_UIDS),
      window_seconds: z.number().positive(),
      max_samples: z.int().min(1),
      min_samples: z.int().min(1),
      histories: byUid(z.array(z.tuple([amount.lt(YEAR_10000_S), amount])).min(1)),
      hotkeys,
    }),
  ],
  'must be a score file of version 1 or 2',
);
type ScoreFile = z.output<typeof ScoreFile>;
type Entry = [seconds: number, payment: number];

/** Throws, naming the cause, on a file that the reference would discard. Its `scores` are derived, so they are not read. */
export function readScoreFile(bytes: Uint8Array): History[] {
  const decoded = decodeFile(ScoreFile, bytes);
  if (!decoded.ok) throw new Error(decoded.problem);

  const file = decoded.value;
  const histories = historiesOf(file);
  const numUids = file.version === 1 ? file.scores.length : file.num_uids;
  const stray = Object.keys({ ...histories, ...file.hotkeys }).find((uid) => Number(uid) >= numUids);
  if (stray) throw new Error(`it names uid ${stray}, but has only ${numUids} uids`);
  for (const [uid, entries] of Object.entries(histories)) {
    if (!file.hotkeys[uid] && entries.some(([, payment]) => payment > 0)) {
      throw new Error(`uid ${uid} has a score but no hotkey`);
    }
  }
  return Object.entries(file.hotkeys).map(([uid, hotkey]) => ({
    uid: Number(uid),
    hotkey,
    entries: (histories[uid] ?? [])
      .slice(-POLICY.windowMaxSamples)
      .map(([seconds, payment]) => ({ observedAt: Math.round(seconds * 1000), payment })),
  }));
}

function historiesOf(file: ScoreFile): Record<string, Entry[]> {
  if (file.version === 1) {
    // Version 1 kept no history. Just enough equal entries give each score back.
    const repeated = (score: number): Entry[] => Array<Entry>(POLICY.windowMinSamples).fill([Date.now() / 1000, score]);
    return Object.fromEntries(file.scores.flatMap((score, uid) => (score > 0 ? [[uid, repeated(score)]] : [])));
  }
  if (file.min_samples > file.max_samples) throw new Error('min_samples is above max_samples');
  for (const [uid, entries] of Object.entries(file.histories)) {
    if (entries.length > file.max_samples) throw new Error(`the history of uid ${uid} is longer than max_samples`);
    if (entries.some(([seconds], index) => seconds < (entries[index - 1]?.[0] ?? 0))) {
      throw new Error(`the history of uid ${uid} is not oldest first`);
    }
  }
  return file.histories;
}

/** Version 2. */
export function writeScoreFile(standings: readonly Standing[]): string {
  const scores = Array<number>((standings.at(-1)?.uid ?? -1) + 1).fill(0);
  const histories: Record<number, Entry[]> = {};
  for (const { uid, score, window } of standings) {
    scores[uid] = score;
    // Rounds can be scored out of order, and the reference wants times that never fall.
    let latest = 0;
    const entries = window.map((o): Entry => [(latest = Math.max(latest, o.observed_at)) / 1000, o.payment]);
    if (entries.length > 0) histories[uid] = entries;
  }
  return dumps({
    version: 2n,
    num_uids: BigInt(scores.length),
    window_seconds: WINDOW_SECONDS,
    max_samples: BigInt(POLICY.windowMaxSamples),
    min_samples: BigInt(POLICY.windowMinSamples),
    scores,
    histories,
    hotkeys: Object.fromEntries(standings.map(({ uid, hotkey }) => [uid, hotkey])),
  });
}
