// Assay's side: real `challenge` workflows in a real `assay run`, against the local subnet.
import { EventEmitter, once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startSubnet } from '../src/devnet/subnet.js';
import { entriesOf } from '../src/ledger/observations.js';
import { openLedger } from '../src/ledger/open.js';
import { getRound } from '../src/ledger/rounds.js';
import type { Solver } from '../src/miner/server.js';
import type { Problem } from '../src/protocol/problems-file.js';
import { type Env, inScratchDir, runCommand, startCommand, stop } from './command.js';
import { cpuSeconds, idle, type Measured, megabytes } from './machine.js';

export interface Played extends Measured {
  /** From the deal to the scores. */
  totalSeconds: number;
  peakMegabytes: number;
  historyBytes: number;
}

export interface Conditions {
  env: Env;
  /** False reveals at once, as with miners who answer instantly. */
  staged: boolean;
  /** Runs after the last round, while the validator is still up. */
  afterwards?(dir: string, values: Env): Promise<void>;
}

interface LogLine {
  time: number;
  round: number;
  outcome?: string;
  msg: string;
}

/** The miners and the service run in this process, and are no part of a validator's work. */
const validatorCpuSeconds = (): number => cpuSeconds() - (process.cpuUsage().user + process.cpuUsage().system) / 1e6;

export function assayRounds(problems: Problem[], { env, staged, afterwards }: Conditions): Promise<Played[]> {
  return inScratchDir(async (dir) => {
    const miners = (problems[0]?.programs ?? []).map((_, uid): Solver => {
      return async ({ prompt_variant }) => ({
        code: problems[prompt_variant]?.programs[uid]?.code ?? '',
        raw_response: '',
      });
    });
    const subnet = await startSubnet({
      miners,
      problems,
      walletPath: dir,
      terms: { deadlineS: 300, paceMs: 0 },
      chain: { blockMs: 3000 },
    });
    let cpuAtLease = 0;
    subnet.service.intercept = async (step, act) => {
      if (step === 'lease') await idle().then(() => (cpuAtLease = validatorCpuSeconds()));
      // This stands for the minutes that real miners take, in which staging finishes.
      if (step === 'reveal' && staged) await idle();
      const response = act();
      // Each round is let go by `rounds resume`, so that none overlaps another.
      response.headers.set('Retry-After', '86400');
      return response;
    };

    const values = {
      ...subnet.values,
      DISPATCH_SUBSET_K: '0',
      PROBLEM_SERVER_REQUEST_TIMEOUT_S: '600',
      EXECUTOR: 'docker',
      LOG_LEVEL: 'info',
      ...env,
    };
    const validator = startCommand(dir, ['run'], values);
    const log = new EventEmitter();
    createInterface(validator.stderr).on('line', (text) => {
      const line = (text.startsWith('{') ? JSON.parse(text) : { msg: text }) as LogLine;
      if (line.outcome === 'scored') log.emit('scored', line);
      else if (line.outcome || /^assay:|Not leasing: the sandbox/.test(line.msg))
        log.emit('error', new Error(line.msg));
    });
    try {
      const played: Played[] = [];
      for (const problem of problems) {
        const [{ time, round: id }] = (await once(log, 'scored')) as [LogLine];
        await idle();
        const cpu = validatorCpuSeconds() - cpuAtLease;
        const db = await openLedger({ dataDir: join(dir, 'data') });
        const round = await getRound(db, id);
        const entries = await entriesOf(db, { roundId: id, grading: 1 }).finally(() => db.destroy());
        if (entries.some(({ fault }) => fault) || entries.length !== problem.programs.length)
          throw new Error('A miner was not heard.');
        await runCommand(dir, ['rounds', 'export', String(id), 'bundle.json'], values);
        const { history } = JSON.parse(await readFile(join(dir, 'bundle.json'), 'utf8')) as { history: object };
        played.push({
          // The line is logged once the scores' transaction has committed.
          seconds: (time - (round.revealed_at ?? 0)) / 1000,
          totalSeconds: (time - (round.dealt_at ?? 0)) / 1000,
          cpuSeconds: cpu,
          passed: entries.map(({ passed }) => passed),
          peakMegabytes: megabytes(validator.pid, 'VmHWM'),
          historyBytes: JSON.stringify(history).length,
        });
        if (played.length < problems.length) await runCommand(dir, ['rounds', 'resume'], values);
      }
      await afterwards?.(dir, values);
      return played;
    } finally {
      await stop(validator);
      await subnet.close();
    }
  });
}
