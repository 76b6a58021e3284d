// Times the reports, the status port and a weight run on a ledger that holds a year of rounds.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { refreshRegistrations } from '../src/activities/metagraph.js';
import { vectorFor } from '../src/activities/weights.js';
import { weightsCall } from '../src/chain/calls.js';
import { Chain } from '../src/chain/connect.js';
import { loadHotkey } from '../src/chain/wallet.js';
import { startSubnet } from '../src/devnet/subnet.js';
import type { Db } from '../src/ledger/db.js';
import { openLedger } from '../src/ledger/open.js';
import type { Runtime } from '../src/sandbox/supervised.js';
import { parseSettings } from '../src/settings/load.js';
import { python } from '../src/verifiers/builtin/python.js';
import { registerBuiltin } from '../src/verifiers/builtin/registration.js';
import { readRunFile } from '../src/workers/data-dir.js';
import { getRoute, inScratchDir, runCommand, startCommand, stop } from './command.js';
import { idle, rounded } from './machine.js';

const [ROUNDS, MINERS] = [70_000, 128];

/** Every miner is dealt every round, and fails one in four. The blobs have been pruned. */
async function fill(db: Db, implementationId: string): Promise<void> {
  const at = `${Date.now() - 365 * 86_400_000} + 450000 * r.id`;
  const failed = '(r.id + g.id) % 4 = 0';
  const everyone = `from rounds r cross join registrations g where g.uid < ${MINERS}`;
  const statements = [
    'pragma synchronous = off',
    'pragma journal_mode = off',
    'pragma cache_size = -2000000',
    `with recursive r(id) as (select 1 union all select id + 1 from r where id < ${ROUNDS})
     insert into rounds (id, grading, opened_at, lease_request_id, phase, outcome, reason, ended_at, challenge_id, problem_id, language,
       dealt_at, revealed_at, scored_at, num_tests, num_dealt, num_passed, history_hash, exported_at)
     select id, 1, ${at}, id, 'ended', 'scored', '96 of 128 passed', ${at} + 302000, 'c' || id, 'p' || id, 'python',
       ${at}, ${at} + 301000, ${at} + 302000, 3, ${MINERS}, 96, 'pruned', 1 from r`,
    `insert into seats select r.id, g.uid, g.uid, g.id, g.hotkey, g.endpoint, ${at} ${everyone}`,
    `insert into attempts (round_id, uid, stored_at, latency_ms, error) select r.id, g.uid, ${at}, 60000, '' ${everyone}`,
    `insert into runs (id, implementation_id, backend, inputs, result, evidence, reason, created_at, round_id, grading, uid, num_passed, num_run, marks)
     select printf('vrn_%06d%03d', r.id, g.uid), '${implementationId}', 'docker', '{}', iif(${failed}, 'refuted', 'verified'), '{}',
       iif(${failed}, 'wrong_answer', 'passed'), ${at}, r.id, 1, g.uid, iif(${failed}, 2, 3), 3, iif(${failed}, '..W', '...') ${everyone}`,
    `insert into observations select g.id, r.id, 1, iif(${failed}, 0, 0.97), iif(${failed}, 'wrong_answer', 'passed'), ${at} ${everyone}`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

async function medianSeconds(work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  while (times.length < 5) {
    const startedAt = performance.now();
    await work();
    times.push((performance.now() - startedAt) / 1000);
  }
  return rounded(times.sort((a, b) => a - b)[2] ?? NaN);
}

export function yearRows(): Promise<object[]> {
  return inScratchDir(async (dir) => {
    const subnet = await startSubnet({ miners: MINERS, problems: [], walletPath: dir, chain: { blockMs: 12_000 } });
    const [dataDir, settings] = [join(dir, 'data'), parseSettings(subnet.values)];
    const [chain, hotkey] = [await Chain.connect(settings), loadHotkey(settings)];
    const rows: object[] = [];
    const time = async (what: string, work: () => Promise<unknown>): Promise<void> =>
      void rows.push({ what, seconds: await medianSeconds(work) });
    const command = (...args: string[]): Promise<unknown> => runCommand(dir, args, subnet.values);

    await time('assay scores, on an empty ledger', () => command('scores'));
    const filling = await openLedger({ dataDir });
    await refreshRegistrations({ db: filling, chain, settings, hotkey });
    const grader = await registerBuiltin(filling, python, python.runtime(settings) as Runtime);
    await fill(filling, grader.id).finally(() => filling.destroy());

    const validator = startCommand(dir, ['run'], { ...subnet.values, LOG_LEVEL: 'silent' });
    const db = await openLedger({ dataDir });
    try {
      while (!readRunFile(dataDir) && validator.exitCode === null) await sleep(200);
      await idle();
      for (const args of [
        ['scores'],
        ['status'],
        ['explain', '7'],
        ['rounds', 'list'],
        ['rounds', 'list', '--json'],
        ['rounds', 'list', '--limit', '5000'],
        ['rounds', 'show', '35000'],
      ]) {
        await time(`assay ${args.join(' ')}`, () => command(...args));
      }
      for (const path of [
        '/',
        '/rounds/35000',
        '/healthz',
        '/metrics',
        `/api/verifier-implementations/${grader.id}/runs`,
      ]) {
        await time(`GET ${path}`, () => getRoute(dir, path));
      }
      await time('a weight run, up to its signed commit', async () => {
        const state = await chain.subnet(hotkey.address);
        const vector = await vectorFor({ db }, state);
        if (typeof vector === 'string') throw new Error(vector);
        await chain.sign(weightsCall(chain, state, hotkey.publicKey, vector).call, hotkey, state);
      });

      // The worst that can happen to a ledger. The validator must go on answering meanwhile.
      const [startedAt, revoking] = [performance.now(), { done: false, worstMs: 0 }];
      const revoked = command('verifier', 'revoke', grader.id, '--reason', 'a benchmark').finally(
        () => (revoking.done = true),
      );
      while (!revoking.done) {
        const askedAt = performance.now();
        await getRoute(dir, '/healthz');
        revoking.worstMs = Math.max(revoking.worstMs, performance.now() - askedAt);
        await sleep(200);
      }
      await revoked;
      rows.push(
        { what: 'assay verifier revoke, of every run', seconds: rounded((performance.now() - startedAt) / 1000) },
        { what: 'the slowest GET /healthz meanwhile', seconds: rounded(revoking.worstMs / 1000) },
      );
      await time('assay explain 7, afterwards', () => command('explain', '7'));
      await time('GET /, afterwards', () => getRoute(dir, '/'));
      return rows;
    } finally {
      chain.close();
      await Promise.all([stop(validator), db.destroy()]);
      await subnet.close();
    }
  });
}
