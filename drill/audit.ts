// What must hold after any faults. Each function returns what does not.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Chain } from '../src/chain/connect.js';
import { habitOf } from '../src/devnet/miners.js';
import { getBlob } from '../src/ledger/blobs.js';
import type { Db } from '../src/ledger/db.js';
import { readIdentity } from '../src/ledger/identity.js';
import { entriesOf } from '../src/ledger/observations.js';
import { latestRounds } from '../src/ledger/rounds.js';
import { latestSubmissions } from '../src/ledger/submissions.js';
import { readProblems } from '../src/protocol/problems-file.js';
import { packagePath } from '../src/settings/paths.js';
import type { Settings } from '../src/settings/schema.js';

const ANSWERING = ['right', 'slow', 'patchy', 'wrong'];

const unless = (holds: boolean, violation: string): string[] => (holds ? [] : [violation]);

export async function auditRounds(db: Db, dataDir: string, settings: Settings): Promise<string[]> {
  const stats = (await (await fetch(`${settings.PROBLEM_SERVER_URL}/stats`)).json()) as Record<string, number>;
  const scored = (await latestRounds(db, 1e6)).filter(({ outcome }) => outcome === 'scored');
  const programs = (await readProblems(packagePath('examples', 'python.jsonl'))).flatMap((problem) => problem.programs);
  const violations = [
    ...unless(stats.leased === scored.length, `${stats.leased} challenges were leased, and ${scored.length} scored`),
    ...unless(stats.conflicting_commits === 0, 'a second response set was sent'),
  ];

  let seats = 0;
  for (const { id, num_dealt } of scored) {
    const entries = await entriesOf(db, { roundId: id, grading: 1 });
    const observed = await db.selectFrom('observations').select('registration_id').where('round_id', '=', id).execute();
    const due = entries.filter(({ excuse }) => !excuse);
    seats += entries.length;
    violations.push(
      ...unless(
        entries.length === num_dealt && observed.length === due.length,
        `round ${id} has ${observed.length} observations, not ${due.length}`,
      ),
    );
    for (const { uid, code_hash, fault, passed, run } of due.filter((entry) =>
      ANSWERING.includes(habitOf(entry.uid)),
    )) {
      const code = code_hash && (await getBlob(db, code_hash)).toString();
      const label = programs.find((program) => program.code === code)?.passes;
      violations.push(
        ...unless(
          passed === label && run?.result !== 'error',
          `uid ${uid} was misjudged in round ${id}: ${fault ?? run?.reason}`,
        ),
      );
    }
  }

  const shards = (await readdir(join(dataDir, 'rollouts'))).filter((name) => name.startsWith('rollouts'));
  const lines = (await Promise.all(shards.map((name) => readFile(join(dataDir, 'rollouts', name), 'utf8'))))
    .join('')
    .split('\n')
    .filter(Boolean);
  return [...violations, ...unless(lines.length === seats, `the dataset has ${lines.length} rollouts, not ${seats}`)];
}

export async function auditWeights(db: Db, settings: Settings): Promise<string[]> {
  const chain = await Chain.connect(settings);
  const { nonce } = await chain.subnet((await readIdentity(db)).hotkey ?? '').finally(() => chain.close());
  const submissions = await latestSubmissions(db, 1e6);
  const included = submissions.filter(({ included_block }) => included_block !== null);
  const undecided = submissions.filter(({ status }) => status === 'signed');
  return [
    ...unless(
      nonce >= included.length && nonce <= included.length + undecided.length,
      `the chain took ${nonce} transactions, and the ledger knows of ${included.length}`,
    ),
    ...included.flatMap(({ id, status, reason }) =>
      unless(status !== 'failed', `submission ${id} was included and failed: ${reason}`),
    ),
  ];
}

/** The ids of the Temporal servers that keep their database under this folder. */
export async function serversUnder(dir: string): Promise<number[]> {
  const pids = (await readdir('/proc')).map(Number).filter(Boolean);
  const commands = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')));
  return pids.filter(
    (_, n) => /^[^\0]*temporal[^\0]*\0server\0/.test(commands[n] ?? '') && commands[n]?.includes(`\0${dir}/`),
  );
}
