// Keeps the ledger's rounds and Temporal's workflows in step.
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { putBlob } from '../ledger/blobs.js';
import { type Db, write } from '../ledger/db.js';
import { readIdentity } from '../ledger/identity.js';
import { getRound, unarchivedRounds, updateRound } from '../ledger/rounds.js';
import { challengeStart } from '../rules/challenge-start.js';
import { end, type Validator } from './validator.js';

/** A backlog is worked off over many calls, so that none holds up a lease. */
const ROUNDS_PER_CALL = 20;

/** The archive of a round whose workflow Temporal no longer had. */
const NO_HISTORY = '{"events":[]}';

export async function historyOf(client: Client, workflowId: string): Promise<string> {
  if ((await statusOf(client, workflowId)) === 'NOT_FOUND') return NO_HISTORY;
  return historyToJSON(await client.workflow.getHandle(workflowId).fetchHistory());
}

async function statusOf(client: Client, workflowId: string): Promise<string> {
  try {
    return (await client.workflow.getHandle(workflowId).describe()).status.name;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return 'NOT_FOUND';
    throw error;
  }
}

/** Archives the history of each round whose workflow has closed, and settles those that it left open. */
export async function tendRounds(validator: Pick<Validator, 'db' | 'client' | 'names' | 'log'>): Promise<void> {
  const { db, client, names } = validator;
  for (const { id } of (await unarchivedRounds(db)).slice(0, ROUNDS_PER_CALL)) {
    const status = await statusOf(client, names.challenge(id));
    if (status === 'RUNNING') continue;
    if (!(await getRound(db, id)).outcome) {
      if (status === 'NOT_FOUND' || status === 'TIMED_OUT') {
        // No one decided to end it, and every step goes on from what the ledger holds.
        const input = { ledgerId: (await readIdentity(db)).id, roundId: id, rotation: [], preparedAt: 0 };
        await client.workflow.start('challenge', challengeStart(input));
        continue;
      }
      await end(validator, id, { outcome: 'abandoned', reason: `its workflow was ${status.toLowerCase()}` });
    }
    await keepHistory(db, id, await historyOf(client, names.challenge(id)));
  }
}

function keepHistory(db: Db, roundId: number, history: string): Promise<void> {
  return write(db, async (tx) => updateRound(tx, roundId, { history_hash: await putBlob(tx, roundId, history) }));
}
