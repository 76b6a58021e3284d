import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tendRounds } from '../activities/archive.js';
import { vectorFor } from '../activities/weights.js';
import type { Db } from '../ledger/db.js';
import { liveGraders } from '../ledger/graders.js';
import { hasHistory } from '../ledger/imports.js';
import { openLedger } from '../ledger/open.js';
import { latestRounds, type Round, unarchivedRounds } from '../ledger/rounds.js';
import { latestSubmissions } from '../ledger/submissions.js';
import type { Problem } from '../protocol/problems-file.js';
import { duration } from '../reports/format.js';
import { roundRow } from '../reports/rounds.js';
import { scoreRows } from '../reports/scores.js';
import { UsageError } from '../rules/errors.js';
import { enoughObservations } from '../rules/window.js';
import { withAvailableExecutor } from '../sandbox/choose.js';
import { parseSettings, readValues } from '../settings/load.js';
import { createLog } from '../settings/log.js';
import { type RunningValidator, startValidator } from '../workers/validator.js';
import { type SubnetFlags, withSubnet } from './local-subnet.js';
import { print, report } from './print.js';
import { scoreTable } from './scores.js';
import { stopSignal } from './signals.js';

/** A real validator's settings may be at hand, and the demo must keep out of its stores. */
const ISOLATED = { DATABASE_URL: '', DATASET_DIR: '', TEMPORAL_ADDRESS: '', TEMPORAL_UI_URL: '' };
const MAX_UNSCORED_IN_A_ROW = 20;

type Flags = SubnetFlags & { rounds?: number };

export async function demo(flags: Flags): Promise<void> {
  const say = flags.json ? () => {} : print;
  const signal = stopSignal();
  await withSubnet(flags, async (subnet, scratchDir, problems) => {
    const dataDir = resolve(flags.dataDir ?? join(scratchDir, 'data'));
    const values = {
      LOG_LEVEL: 'error',
      ...readValues(flags.config),
      ...ISOLATED,
      ...subnet.values,
      VALIDATOR_SCORE_STATE_FILE: join(scratchDir, 'none'),
    };
    const settings = await withAvailableExecutor(parseSettings(values));
    await refuseUsedLedger(dataDir);

    let held = false;
    const hold = async (): Promise<string | undefined> => {
      held ||= await hasEnough((await starting).db, flags.rounds);
      return held ? 'the demo has all the rounds that it wants' : undefined;
    };
    const starting = startValidator({ dataDir, settings, log: createLog(settings.LOG_LEVEL), hold, signal });
    const validator = await starting;
    try {
      const { db, temporal, statusUrl, chain, hotkey } = validator;
      await refuseBrokenSandbox(db, problems);
      say(
        `A local subnet is up: ${subnet.miners.length} miners and ${problems.length} problems, graded on ${settings.EXECUTOR}.`,
      );
      say(
        `Temporal UI  ${temporal.uiUrl}\nStatus page  ${statusUrl}\nLook closer  assay rounds show 1 --data-dir ${dataDir}\n`,
      );

      const narrate = narrator(db, say);
      let finished = false;
      while (!finished && !signal.aborted) {
        await sleep(100);
        finished = held && (await isSettled(validator));
        await narrate();
      }
      await tendRounds(validator);

      const { weights } = await chain.subnet(hotkey.address);
      const result = {
        rounds: (await latestRounds(db, Number.MAX_SAFE_INTEGER)).reverse().map(roundRow),
        scores: await scoreRows(db),
        chain_weights: weights.map(([uid, weight]) => ({ uid, weight })),
      };
      report(flags, result, ({ scores, chain_weights }) => `\n${scoreTable(scores, chain_weights)}`);
      if (flags.rounds && !finished) process.exitCode = 1;
    } finally {
      await validator.close();
    }
  });
}

async function refuseUsedLedger(dataDir: string): Promise<void> {
  const db = await openLedger({ dataDir });
  const used = await hasHistory(db).finally(() => db.destroy());
  if (used) throw new UsageError(`--data-dir: ${dataDir} already has scores, and the demo needs a new ledger.`);
}

async function refuseBrokenSandbox(db: Db, problems: Problem[]): Promise<void> {
  const graders = await liveGraders(db);
  for (const language of new Set(['python', ...problems.map((problem) => problem.language)])) {
    const { problem } = graders.find((grader) => grader.language === language) ?? { problem: 'it needs Docker' };
    if (problem) throw new Error(`The ${language} sandbox does not work: ${problem}`);
  }
}

async function hasEnough(db: Db, wanted: number | undefined): Promise<boolean> {
  if (wanted === undefined) return false;
  const scored = (await latestRounds(db, Number.MAX_SAFE_INTEGER)).filter(({ outcome }) => outcome === 'scored');
  return scored.length >= wanted && enoughObservations((await scoreRows(db)).map(({ observations }) => observations));
}

/** Whether every round has ended, and the chain holds the weights that the final scores give. */
async function isSettled(validator: RunningValidator): Promise<boolean> {
  const { db, chain, hotkey } = validator;
  if (
    (await unarchivedRounds(db)).some(({ outcome, exported_at }) => !outcome || (outcome === 'scored' && !exported_at))
  )
    return false;
  const wanted = await vectorFor(validator, await chain.subnet(hotkey.address));
  if (typeof wanted === 'string') throw new Error(`No weights can be set: ${wanted}.`);
  await sleep(200);
  return (await latestSubmissions(db, 1, 'applied'))[0]?.vector === JSON.stringify(wanted);
}

function lineOf(round: Round): string {
  const { id, outcome, problem_id, reason, timings } = roundRow(round);
  const what = outcome === 'scored' ? `${reason}, graded in ${duration(timings.grade_ms)}` : `${outcome}: ${reason}`;
  return `Round ${String(id).padEnd(4)}${(problem_id ?? '').padEnd(22)} ${what}`;
}

/** Says a line for each round that has ended, and for each step of a weight submission, once. */
function narrator(db: Db, say: (line: string) => void): () => Promise<void> {
  let said = new Set<string>();
  return async () => {
    const rounds = (await latestRounds(db, MAX_UNSCORED_IN_A_ROW)).filter(({ outcome }) => outcome).reverse();
    const submissions = (await latestSubmissions(db, 3)).filter(({ status }) => status !== 'signed').reverse();
    const lines = [
      ...rounds.map(lineOf),
      ...submissions.map(({ id, status }) => `Weights   submission ${id} ${status}`),
    ];
    for (const line of lines) if (!said.has(line)) say(line);
    said = new Set(lines);
    if (rounds.length === MAX_UNSCORED_IN_A_ROW && rounds.every(({ outcome }) => outcome !== 'scored')) {
      throw new Error(`${rounds.length} rounds in a row were not scored. ${lineOf(rounds.at(-1) as Round)}`);
    }
  };
}
