// The registry's workflows. Each executes an implementation on the queue that its pin names.
import type { ExecuteActivities } from '../activities/execute.js';
import type { Pin } from '../activities/pin.js';
import type { RegistryActivities, Verification } from '../activities/registry.js';
import { attempts, step } from './steps.js';

type Inputs = Verification['inputs'];
type Execution = Awaited<ReturnType<ExecuteActivities['execute']>>;

/** Each may take the whole of its declared limits. */
const AT_ONCE = 4;

function execute({ implementationId, queue }: Pin, inputs: Inputs, summary: string): Promise<Execution> {
  const options = { taskQueue: queue, scheduleToStartTimeout: '30s', ...attempts(3) } as const;
  return step<ExecuteActivities>(summary, options).execute({ implementationId, inputs });
}

async function fewAtATime<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const [results, remaining] = [[] as R[], items.entries()];
  const lane = async (): Promise<void> => {
    for (const [index, item] of remaining) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return results;
}

/** Runs every fixture of the implementation's stage, and records how it did. */
export async function conformance(pin: Pin): Promise<{ total: number; failed: string[] }> {
  const { implementationId } = pin;
  for (;;) {
    const fixtures = await step<RegistryActivities>('List the fixtures').listFixtures(implementationId);
    const checked = await fewAtATime(fixtures, async ({ key, inputs, expected_result, expected_score }) => {
      const { result, score, reason } = await execute(pin, inputs, `Fixture ${key}`);
      if (result === expected_result && (expected_score === null || score === expected_score)) return [];
      const detail =
        result === expected_result
          ? `the score was ${score}, not ${expected_score}`
          : `it was ${result}${reason ? ` (${reason})` : ''}`;
      return [{ fixture_key: key, expected_result, actual_result: result, detail }];
    });
    const [keys, failures] = [fixtures.map(({ key }) => key), checked.flat()];
    const recorded = await step<RegistryActivities>('Record the outcome').recordConformance({
      implementationId,
      keys,
      failures,
    });
    if (recorded) return { total: keys.length, failed: failures.map(({ fixture_key }) => fixture_key) };
  }
}

/** One authoritative run. */
export async function verification(input: Verification): Promise<Execution> {
  const execution = await execute(input, input.inputs, 'Verify');
  await step<RegistryActivities>('Record the run').recordRun(input, execution);
  return execution;
}

/** One side of a diff. Its results are compared, and never recorded as runs. */
export function differential({ inputs, ...pin }: Pin & { inputs: Inputs[] }): Promise<Execution[]> {
  return fewAtATime(inputs, (one) => execute(pin, one, 'Execute for comparison'));
}
