// Plays 1,000 rounds with miners who come and go, and samples what must stay flat.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { habitOf, startScriptedMiner } from '../src/devnet/miners.js';
import { startSubnet } from '../src/devnet/subnet.js';
import { ledgerFile, openLedger } from '../src/ledger/open.js';
import { readProblems } from '../src/protocol/problems-file.js';
import type { Engine } from '../src/sandbox/engine.js';
import { packagePath } from '../src/settings/paths.js';
import { type Env, inScratchDir, startCommand, stop } from './command.js';
import { megabytes, rounded } from './machine.js';

const [ROUNDS, SAMPLE_EVERY, CHURN_EVERY, MINERS] = [1000, 200, 5, 6];

/** Resident memory includes garbage, which would hide a slow leak. This has the validator say what is still alive. */
const LIVE_HEAP_ON_SIGNAL = `process.on('SIGUSR2', () => (gc(), gc(), console.log(process.memoryUsage().heapUsed)))`;
const NODE_OPTIONS = `--expose-gc --import data:text/javascript,${encodeURIComponent(LIVE_HEAP_ON_SIGNAL)}`;

async function liveHeapMegabytes(validator: ChildProcessWithoutNullStreams): Promise<number> {
  validator.kill('SIGUSR2');
  return rounded(parseInt(String(await once(validator.stdout, 'data'))) / 2 ** 20, 1);
}

export function soakRows(env: Env, engine: Engine): Promise<object[]> {
  return inScratchDir(async (dir) => {
    const problems = await readProblems(packagePath('examples', 'python.jsonl'));
    const subnet = await startSubnet({
      miners: MINERS,
      problems,
      walletPath: dir,
      terms: { paceMs: 0 },
      chain: { blockMs: 20, tempo: 300 },
    });
    const validator = startCommand(dir, ['run'], {
      ...subnet.values,
      ...env,
      EXECUTOR: 'docker',
      LOG_LEVEL: 'silent',
      NODE_OPTIONS,
    });
    const [dataDir, rows] = [join(dir, 'data'), [] as object[]];
    try {
      for (let round = CHURN_EVERY; round <= ROUNDS; round += CHURN_EVERY) {
        while (subnet.service.challenges.stats.leased < round && validator.exitCode === null) await sleep(100);
        const uid = randomBytes(1).readUInt8() % MINERS;
        const newcomer = await startScriptedMiner(habitOf(uid), round, problems, () => true);
        await subnet.node.chain.update(uid, {
          hotkey: newcomer.hotkey.address,
          axon: { ip: '127.0.0.1', port: newcomer.port, block: 0 },
        });
        await subnet.miners.splice(uid, 1, newcomer)[0]?.close();
        if (round % SAMPLE_EVERY > 0) continue;

        const db = await openLedger({ dataDir });
        const archived = db
          .selectFrom('rounds')
          .innerJoin('blobs', 'hash', 'history_hash')
          .select('size')
          .where('outcome', '=', 'scored');
        const history = await archived
          .orderBy('id', 'desc')
          .limit(1)
          .executeTakeFirst()
          .finally(() => db.destroy());
        rows.push({
          round,
          resident_mb: megabytes(validator.pid, 'VmRSS'),
          live_heap_mb: await liveHeapMegabytes(validator),
          descriptors: readdirSync(`/proc/${validator.pid}/fd`).length,
          containers: (await engine.docker.listContainers({ all: true })).length,
          history_kb: Math.round((history?.size ?? 0) / 1000),
          ledger_mb: rounded(statSync(ledgerFile(dataDir)).size / 1e6, 1),
        });
      }
      return rows;
    } finally {
      await stop(validator);
      await subnet.close();
    }
  });
}
