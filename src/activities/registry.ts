// The ledger's part in conformance and verification. Executing an implementation is in `execute.ts`.
import { ApplicationFailure } from '@temporalio/activity';
import type { WorkflowHandle } from '@temporalio/client';
import type { Db } from '../ledger/db.js';
import { type Fixture, fixturesOf } from '../ledger/fixtures.js';
import { namesOf } from '../ledger/identity.js';
import { type FixtureFailure, getImplementation, recordConformance } from '../ledger/implementations.js';
import type { Inputs } from '../ledger/runs.js';
import { type Execution, recordRun } from '../ledger/verifications.js';
import { WORKFLOW_TASK_TIMEOUT_MS } from '../rules/challenge-start.js';
import type { Pin } from './pin.js';
import type { Validator } from './validator.js';

export interface Verification extends Pin {
  runId: string;
  inputs: Inputs;
}

export interface RegistryActivities {
  listFixtures(implementationId: string): Promise<Fixture[]>;
  /** Resolves to false if fixtures changed meanwhile. */
  recordConformance(input: { implementationId: string; keys: string[]; failures: FixtureFailure[] }): Promise<boolean>;
  recordRun(verification: Verification, execution: Execution): Promise<void>;
}

export function registryActivities({ db }: { db: Db }): RegistryActivities {
  return {
    listFixtures: async (id) => fixturesOf(db, await getImplementation(db, id)),
    recordConformance: ({ implementationId, keys, failures }) =>
      recordConformance(db, implementationId, keys, failures),
    async recordRun({ runId, implementationId, inputs }, execution) {
      if (await recordRun(db, runId, implementationId, inputs, execution)) return;
      throw ApplicationFailure.nonRetryable(
        `${implementationId} may no longer verify, so its result was not recorded.`,
      );
    },
  };
}

export type Starter = Pick<Validator, 'db' | 'client'>;

/** Starts one of the registry's workflows, or joins the one that is running under this name. */
export async function startOnRegistry<R>(
  { db, client }: Starter,
  type: 'conformance' | 'verification' | 'differential' | 'regrade',
  name: string | number,
  staticSummary: string,
  input: object,
): Promise<WorkflowHandle<() => Promise<R>>> {
  const names = await namesOf(db);
  return client.workflow.start(type, {
    workflowId: names.of(`${type}-${name}`),
    taskQueue: names.registryQueue,
    args: [input],
    workflowIdConflictPolicy: 'USE_EXISTING',
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
    staticSummary,
  });
}

/** The queue is part of the name, so that a run whose command has gone is not joined. */
export function startConformance(starter: Starter, pin: Pin): Promise<WorkflowHandle<() => Promise<unknown>>> {
  const name = `${pin.implementationId}-${pin.queue.slice(-8)}`;
  return startOnRegistry(starter, 'conformance', name, `Run the fixtures of ${pin.implementationId}`, pin);
}
