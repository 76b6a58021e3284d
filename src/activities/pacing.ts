// What the `rounds` workflow does between leases.
import { notePacing } from '../ledger/pacing.js';
import { pruneBlobs } from '../ledger/prune.js';
import { isServing } from '../ledger/registrations.js';
import { latestRounds, unarchivedRounds } from '../ledger/rounds.js';
import { exportDataset } from '../reports/dataset/export.js';
import { messageOf } from '../rules/errors.js';
import { MAX_OPEN_ROUNDS } from '../rules/pacing.js';
import { printable } from '../rules/text.js';
import { tendRounds } from './archive.js';
import { refreshRegistrations } from './metagraph.js';
import { graderObstacle } from './readiness.js';
import type { Validator } from './validator.js';

export type Prepared = { blockMs: number } & ({ roundId: number } | { obstacle: string });

export interface PacingActivities {
  /** Names the next round, or what stands in the way of spending a lease. */
  prepare(input: { quorum: number }): Promise<Prepared>;
  upkeep(wait: { nextLeaseAt: number; why: string }): Promise<void>;
}

/** Resolves to a reason not to lease now, if there is one. */
export type Hold = () => Promise<string | undefined>;

export function pacingActivities(validator: Validator, hold?: Hold): PacingActivities {
  const { db, chain, settings, log } = validator;

  async function obstacle(quorum: number): Promise<string | undefined> {
    const open = (await unarchivedRounds(db)).filter(({ outcome }) => !outcome);
    const unrevealed = open.find(({ suite_hash }) => !suite_hash);
    if (unrevealed) return `round ${unrevealed.id} is not yet revealed`;
    if (open.length >= MAX_OPEN_ROUNDS) return `${open.length} rounds are still being graded`;
    const waitingFor = (await hold?.()) ?? (await graderObstacle(validator));
    if (waitingFor) return waitingFor;
    try {
      const serving = (await refreshRegistrations(validator)).filter(isServing).length;
      return serving < quorum ? `${serving} miners serve, and a challenge needs ${quorum}` : undefined;
    } catch (error) {
      return `the chain cannot be read: ${printable(messageOf(error))}`;
    }
  }

  let lastObstacle: string | undefined;
  const chores = {
    'archive rounds': () => tendRounds(validator),
    'export the dataset': () => exportDataset(db, validator),
    'prune blobs': () => pruneBlobs(db, settings.BLOB_RETENTION_DAYS),
  };

  return {
    async prepare({ quorum }) {
      const found = await obstacle(quorum);
      if (found && found !== lastObstacle) log.info(`Not leasing: ${found}`);
      lastObstacle = found;
      if (found) return { blockMs: chain.blockMs, obstacle: found };
      return { blockMs: chain.blockMs, roundId: ((await latestRounds(db, 1))[0]?.id ?? 0) + 1 };
    },

    async upkeep({ nextLeaseAt, why }) {
      await notePacing(db, nextLeaseAt, why);
      for (const [name, chore] of Object.entries(chores)) {
        await chore().catch((error: unknown) => log.warn(`Could not ${name}; will try again: ${messageOf(error)}`));
      }
    },
  };
}
