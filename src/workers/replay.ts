// Replays a workflow's history against today's code. It needs no Temporal server.
import { Worker } from '@temporalio/worker';
import { messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { createLog } from '../settings/log.js';
import { installRuntime, workflowBundle } from './worker.js';

/** Resolves to why today's code would not have made this history, if it would not. */
export function replayHistory(history: object): Promise<string | undefined> {
  installRuntime(createLog('silent'));
  return Worker.runReplayHistory({ workflowBundle: { codePath: workflowBundle } }, history).then(
    () => undefined,
    (error: unknown) => printable(messageOf(error), 400),
  );
}
