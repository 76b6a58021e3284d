// What `demo` and `devnet` share.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LocalSubnet, startSubnet } from '../devnet/subnet.js';
import { type Problem, readProblems } from '../protocol/problems-file.js';
import { packagePath } from '../settings/paths.js';
import type { CommonOptions } from './context.js';

export interface SubnetFlags extends CommonOptions {
  miners: number;
  problems?: string;
}

/** Runs `work` beside a local subnet, with a folder that is removed afterwards. */
export async function withSubnet(
  flags: SubnetFlags & { spareMiner?: boolean },
  work: (subnet: LocalSubnet, scratchDir: string, problems: Problem[]) => Promise<void>,
): Promise<void> {
  const problems = await readProblems(flags.problems ?? packagePath('examples', 'python.jsonl'));
  const scratchDir = await mkdtemp(join(tmpdir(), 'assay-'));
  try {
    const subnet = await startSubnet({
      miners: flags.miners,
      spareMiner: flags.spareMiner,
      problems,
      walletPath: join(scratchDir, 'wallets'),
    });
    await work(subnet, scratchDir, problems).finally(() => subnet.close());
  } finally {
    await rm(scratchDir, { recursive: true, force: true });
  }
}
