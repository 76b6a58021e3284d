// Plays 500 rounds with miners who come and go, and samples what must stay flat.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { habitOf, startScriptedMiner } from '../src/devnet/miners.js';
import { startSubnet } from '../src/devnet/subnet.js';
import { ledgerFile, openLedger } from '../src/ledger/open.js';
import { readProblems } from '../src/protocol/problems-file.js';
import { packagePath } from '../src/settings/paths.js';
import type { Engine } from '../src/sandbox/engine.js';
import { type Env, inScratchDir, startCommand, stop } from './command.js';
import { rounded } from './machine.js';

const [ROUNDS, SAMPLE_EVERY, CHURN_EVERY, MINERS] = [500, 100, 5, 6];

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
    const validator = startCommand(dir, ['run'], { ...subnet.values, ...env, EXECUTOR: 'docker', LOG_LEVEL: 'silent' });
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
          memory_mb: Math.round(
            Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${validator.pid}/status`, 'utf8'))?.[1]) / 1024,
          ),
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
