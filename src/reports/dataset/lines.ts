// A scored round as the reference's dataset has it. The order of the keys is part of the format.
import { getBlob } from '../../ledger/blobs.js';
import type { Db } from '../../ledger/db.js';
import { countedEntries, type Entry } from '../../ledger/observations.js';
import { leaseOf, type Round, suiteOf } from '../../ledger/rounds.js';
import { rawCases } from '../../protocol/cases.js';
import { decodeMessage } from '../../protocol/decode.js';
import { languageOf, type Lease, TaskResponse } from '../../protocol/messages.js';
import { band, type BandSettings, passRateOf } from '../../rules/band.js';
import { dumps } from '../python-json.js';

export const SERIES = ['rollouts', 'problems'] as const;
export type Series = (typeof SERIES)[number];

export interface DatasetRecord {
  problem_id: string;
  miner_uid?: bigint;
  [key: string]: unknown;
}

export async function recordsOf(
  db: Db,
  round: Round,
  settings: BandSettings & { REWARD_PARTIAL_CREDIT: boolean },
): Promise<Record<Series, DatasetRecord[]>> {
  const lease = await leaseOf(db, round);
  const { tests } = await suiteOf(db, round);
  const entries = await countedEntries(db, round);
  const passRate = passRateOf(entries);
  const difficulty = band(passRate, entries.length, settings);
  const prompt = promptOf(lease);

  const rollouts: DatasetRecord[] = [];
  for (const entry of entries) {
    const numPassed = entry.run?.num_passed ?? 0;
    rollouts.push({
      problem_id: lease.problem_id,
      prompt,
      system_prompt: '',
      prompt_variant: BigInt(lease.prompt_variant),
      completion: await completionOf(db, entry),
      reward: settings.REWARD_PARTIAL_CREDIT ? numPassed / tests.length : Number(entry.passed),
      all_passed: entry.passed,
      num_passed: BigInt(numPassed),
      num_run: BigInt(entry.run?.num_run ?? 0),
      num_tests: BigInt(tests.length),
      pool_pass_rate: passRate,
      band: difficulty,
      miner_uid: BigInt(entry.uid),
      miner_hotkey: entry.hotkey,
      created_at: lease.created_at,
    });
  }
  const problem = {
    problem_id: lease.problem_id,
    language: languageOf(lease),
    statement: lease.statement,
    entrypoint: lease.entrypoint,
    tests: rawCases(tests),
    public_examples: rawCases(lease.public_examples),
    created_at: lease.created_at,
    measured_pass_rate: passRate,
    band: difficulty,
    num_attempts: BigInt(entries.length),
    prompt_variant: BigInt(lease.prompt_variant),
  };
  return { rollouts, problems: [problem] };
}

function promptOf({ statement, public_examples }: Lease): string {
  if (public_examples.length === 0) return statement.trim();
  const examples = dumps(rawCases(public_examples), { pretty: true });
  return `${statement.trim()}\n\nPublic examples (args, kwargs, expected):\n${examples}`;
}

async function completionOf(db: Db, { fault, error, body_hash }: Entry): Promise<string> {
  if (fault) return error;
  const response = decodeMessage(TaskResponse, await getBlob(db, body_hash));
  if (!response.ok) throw new Error(`The stored response ${body_hash} is unreadable.`);
  return response.value.raw_response || response.value.code;
}
