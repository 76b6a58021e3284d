// How activities are called.
import { type ActivityInterfaceFor, type ActivityOptions, proxyActivities } from '@temporalio/workflow';

/** Activities beat every second, so this is how soon a killed worker's work starts again. */
const HEARTBEAT_TIMEOUT = '8s';

const DEFAULTS = {
  // The slowest step waits for miners, who may be given an hour. Each activity sets its own tighter limits.
  startToCloseTimeout: '2h',
  heartbeatTimeout: HEARTBEAT_TIMEOUT,
  // Counted in attempts, since time would also run out while the validator is down. This is about an hour's worth.
  retry: { initialInterval: '250ms', maximumInterval: '3s', maximumAttempts: 1200 },
} satisfies ActivityOptions;

/** The activities, to be called under a summary that the Temporal UI shows on its timeline. */
export function step<A extends object>(summary: string, options?: ActivityOptions): ActivityInterfaceFor<A> {
  return proxyActivities<A>({ ...DEFAULTS, summary, ...options });
}

export function attempts(maximumAttempts: number): Pick<ActivityOptions, 'retry'> {
  return { retry: { ...DEFAULTS.retry, maximumAttempts } };
}
