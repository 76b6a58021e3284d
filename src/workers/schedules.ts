// What a validator keeps running in Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Connection, ScheduleAlreadyRunning, type ScheduleOptions } from '@temporalio/client';
import type { Validator } from '../activities/validator.js';
import { readIdentity } from '../ledger/identity.js';
import { readPacing } from '../ledger/pacing.js';
import { SEARCH_ATTRIBUTES, WORKFLOW_TASK_TIMEOUT_MS } from '../rules/challenge-start.js';
import { messageOf, UsageError } from '../rules/errors.js';
import { ON_CADENCE, PAUSED, type RoundsState } from '../rules/pacing.js';
import { POLICY } from '../rules/policy.js';
import type { Temporal } from './temporal.js';

const INDEXED_TYPES = { KEYWORD: 2, INT: 3, KEYWORD_LIST: 7 } as const;
/** A server can take a minute to notice new attributes. */
const ATTRIBUTE_TRIES = 90;

/** A workflow that sets an attribute which the server lacks would be stuck, so this must hold before any lease. */
export async function ensureSearchAttributes({ client, namespace }: Temporal): Promise<void> {
  const wanted = Object.values(SEARCH_ATTRIBUTES);
  const query = wanted.map(({ name, type }) => `${name} = ${type === 'INT' ? 0 : '""'}`).join(' and ');
  const usable = (): Promise<boolean> => client.workflow.count(query).then(Boolean, () => false);
  if (await usable()) return;
  try {
    const searchAttributes = Object.fromEntries(wanted.map(({ name, type }) => [name, INDEXED_TYPES[type]]));
    await (client.connection as Connection).operatorService.addSearchAttributes({ namespace, searchAttributes });
    for (let tries = 1; !(await usable()); tries++) {
      if (tries === ATTRIBUTE_TRIES) throw new Error('they did not become usable');
      await sleep(1000);
    }
  } catch (error) {
    const listed = wanted.map(({ name, type }) => `${name} (${type})`).join(', ');
    throw new UsageError(
      `TEMPORAL_NAMESPACE: ${namespace} needs the search attributes ${listed}, and adding them failed: ${messageOf(error)}`,
    );
  }
}

/** If Temporal has lost the workflow, the new one still honours the wait that the ledger remembers. */
export async function ensureRounds({ db, client, names }: Validator): Promise<void> {
  const pacing = await readPacing(db);
  const why = pacing?.why === PAUSED ? PAUSED : ON_CADENCE;
  const state: RoundsState = {
    ledgerId: (await readIdentity(db)).id,
    nextLeaseAt: pacing?.next_lease_at ?? 0,
    why,
    rotation: [],
  };
  await client.workflow.start('rounds', {
    workflowId: names.rounds,
    taskQueue: names.validatorQueue,
    args: [state],
    workflowIdConflictPolicy: 'USE_EXISTING',
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
    staticSummary: `Starts a challenge every ${POLICY.roundIntervalBlocks} blocks`,
  });
}

export async function scheduleWeights({ client, names, chain }: Validator): Promise<void> {
  const every = POLICY.weightsIntervalBlocks * chain.blockMs;
  const options = {
    spec: { intervals: [{ every: Math.max(1000, every) }] },
    // The default catch-up window is a year.
    policies: { overlap: 'BUFFER_ONE', catchupWindow: '1m' },
    action: {
      type: 'startWorkflow',
      workflowType: 'weights',
      workflowId: names.weights,
      taskQueue: names.validatorQueue,
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
      // A run may wait one interval to send and another for its reveal. One that is stuck must not block the rest.
      workflowExecutionTimeout: Math.max(60_000, 3 * every),
    },
  } satisfies Partial<ScheduleOptions>;
  const schedule = client.schedule.getHandle(names.weights);
  await client.schedule.create({ scheduleId: names.weights, ...options }).catch((error: unknown) => {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    return schedule.update((previous) => ({ ...previous, ...options }));
  });
  await schedule.trigger('BUFFER_ONE');
}

/**
 * A restarted server takes over a minute to notice that a run has closed, and holds the buffered one until then.
 * Describing the Schedule makes it look.
 */
export async function wakeSchedule({ client, names }: Validator): Promise<void> {
  await client.schedule.getHandle(names.weights).describe();
}
