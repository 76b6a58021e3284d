import { ApplicationFailure, setCurrentDetails, sleep } from '@temporalio/workflow';
import type { Sent, WeightActivities } from '../activities/weights.js';
import { attempts, step } from './steps.js';

const MAX_FAILURES = 5;

// The Schedule's execution timeout bounds these.
const run = (summary: string): WeightActivities => step<WeightActivities>(summary, attempts(Infinity));

/** The scheduled workflow. It waits until the chain says that weights are due, and sends them. */
export async function weights(): Promise<Sent> {
  let sent: Sent | null = null;
  for (let failures = 0; ;) {
    const { due, unrevealed, waitMs } = await run('Read the chain, and confirm reveals').lookAtWeights();
    // It stays to see its commit revealed, unless the next run has work to do.
    if (sent && (due || !unrevealed)) return sent;
    if (due) {
      const result = await run('Sign, send and await inclusion').submitWeights();
      if (result && 'skipped' in result) return result;
      if (result?.status === 'failed' && ++failures === MAX_FAILURES) {
        throw ApplicationFailure.nonRetryable(`${failures} submissions failed, the last with: ${result.reason}`);
      }
      if (result?.status === 'applied') return result;
      if (result?.status === 'committed') sent = result;
    }
    setCurrentDetails(sent ? 'Committed; waiting for the reveal' : 'Waiting until weights are due');
    await sleep(waitMs);
  }
}
