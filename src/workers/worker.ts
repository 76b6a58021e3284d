// How every Temporal worker of Assay's is run.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ActivityInterceptorsFactory, NativeConnection } from '@temporalio/worker';
import { DefaultLogger, makeTelemetryFilterString, Runtime, Worker } from '@temporalio/worker';
import { messageOf } from '../rules/errors.js';
import type { Log } from '../settings/log.js';
import { packagePath } from '../settings/paths.js';

export const workflowBundle = packagePath('dist', 'workflow-bundle.js');

/** Running activities get this long to finish. Then they are cancelled, and run again after the restart. */
const GRACE_MS = 2000;
/** A worker whose server is gone cannot say goodbye, and is not waited for any longer. */
const STOP_LIMIT_MS = 5000;

export interface WorkerSpec {
  taskQueue: string;
  activities: object;
  /** Runs workflows too. */
  workflows?: boolean;
}

export interface RunningWorker {
  stop(): Promise<void>;
}

let runtimeLog: Log | undefined;

/** Sends the SDK's logs to ours, and leaves signals to the command. The SDK has one runtime for each process. */
export function installRuntime(log: Log): void {
  const installed = runtimeLog !== undefined;
  runtimeLog = log;
  if (installed) return;
  Runtime.install({
    logger: new DefaultLogger('WARN', ({ level, message, meta = {} }) => {
      // A grader's workers are meant to have none.
      if (message.startsWith('No workflows registered')) return;
      const fields = { workflow: meta.workflowId, activity: meta.activityType, attempt: meta.attempt };
      const cause = meta.error === undefined ? '' : `: ${messageOf(meta.error)}`;
      runtimeLog?.[level === 'ERROR' ? 'error' : 'warn'](fields, `${message}${cause}`);
    }),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
    shutdownSignals: [],
  });
}

/** Every activity beats from a timer. That is how a dead worker is noticed, and how a cancellation arrives. */
const heartbeats: ActivityInterceptorsFactory = (context) => ({
  inbound: {
    async execute(input, next) {
      const timer = setInterval(() => context.heartbeat(context.info.heartbeatDetails), 1000);
      return next(input).finally(() => clearInterval(timer));
    },
  },
});

/** Polls until stopped. A worker that fails is replaced, since one that only stopped polling would look healthy. */
export async function runWorker(
  { connection, namespace, log }: { connection: NativeConnection; namespace: string; log: Log },
  { taskQueue, activities, workflows }: WorkerSpec,
): Promise<RunningWorker> {
  const create = (): Promise<Worker> =>
    Worker.create({
      connection,
      namespace,
      taskQueue,
      activities,
      ...(workflows && { workflowBundle: { codePath: workflowBundle }, maxCachedWorkflows: 50 }),
      interceptors: { activity: [heartbeats] },
      // Three open rounds of 32 batches, with room to spare.
      maxConcurrentActivityTaskExecutions: 256,
      maxConcurrentActivityTaskPolls: 4,
      maxConcurrentWorkflowTaskPolls: 4,
      maxHeartbeatThrottleInterval: '2s',
      stickyQueueScheduleToStartTimeout: '1s',
      shutdownGraceTime: GRACE_MS,
    });
  let worker = await create();
  let stopping = false;
  const shutDown = (): void => void (worker.getState() === 'RUNNING' && worker.shutdown());
  const running = (async () => {
    while (!stopping) {
      try {
        if (worker.getState() !== 'INITIALIZED') worker = await create();
        const run = worker.run();
        if (stopping) shutDown();
        await run;
      } catch (error) {
        if (stopping) return;
        log.error({ queue: taskQueue }, `A worker failed, and is started again: ${messageOf(error)}`);
        await sleep(1000);
      }
    }
  })();
  return {
    async stop() {
      stopping = true;
      shutDown();
      await Promise.race([running, sleep(STOP_LIMIT_MS, undefined, { ref: false })]);
    },
  };
}
