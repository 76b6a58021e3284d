// Executes one implementation on one set of inputs, for conformance, verification or a diff.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { getBlob, putBlob, REGISTRY } from '../ledger/blobs.js';
import type { Db } from '../ledger/db.js';
import { getImplementation, type Implementation } from '../ledger/implementations.js';
import { CASES_KEY, FAILURE_EVIDENCE, type Inputs, PROGRAM_ROLE } from '../ledger/runs.js';
import type { Execution } from '../ledger/verifications.js';
import { summarise } from '../rules/verdict.js';
import { readCases } from '../verifiers/builtin/cases.js';
import type { Grader } from '../verifiers/builtin/grader.js';

export interface ExecuteActivities {
  execute(input: { implementationId: string; inputs: Inputs }): Promise<Execution>;
}

export type Executor = (implementation: Implementation, inputs: Inputs, signal: AbortSignal) => Promise<Execution>;

export function executeActivities(db: Db, executor: Executor): ExecuteActivities {
  return {
    async execute({ implementationId, inputs }) {
      const implementation = await getImplementation(db, implementationId);
      if (implementation.yanked_at)
        throw ApplicationFailure.nonRetryable(`${implementationId} was yanked, and runs nothing new.`);
      return executor(implementation, inputs, Context.current().cancellationSignal);
    },
  };
}

export function builtinExecutor(db: Db, grader: Grader): Executor {
  return async (_, { artifacts, reference }, signal) => {
    const suite = readCases(grader.builtin, await getBlob(db, reference[CASES_KEY] ?? null));
    const code = new TextDecoder().decode(await getBlob(db, artifacts[PROGRAM_ROLE] ?? null));
    const verdict = await grader.grade(code, suite, { signal });
    const { result, reason } = summarise(verdict);
    // A passing fault must not be recorded as the implementation's own.
    if (result === 'error' && (Context.current().info.attempt === 1 || (await grader.probe())))
      throw new Error('the sandbox failed');
    const evidence =
      verdict.detail === undefined ? {} : { [FAILURE_EVIDENCE]: await putBlob(db, REGISTRY, verdict.detail) };
    return { result, reason, score: null, backend: grader.backend.name, evidence: evidence as Execution['evidence'] };
  };
}
