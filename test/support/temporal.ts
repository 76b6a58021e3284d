import { mkdirSync, writeFileSync } from 'node:fs';
import { afterAll } from '@jest/globals';
import type { WorkflowHandle } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { parseSettings } from '../../src/settings/load.js';
import { createLog } from '../../src/settings/log.js';
import { packagePath } from '../../src/settings/paths.js';
import { openTemporal, type Temporal } from '../../src/workers/temporal.js';
import { scratchDir } from './parts.js';

/** Silent, unless ASSAY_TEST_LOG names a level. */
export const testLog = createLog(process.env.ASSAY_TEST_LOG ?? 'silent');

const started: Temporal[] = [];
afterAll(() => Promise.all(started.map((temporal) => temporal.close())));

/** A real Temporal server, stopped when the test file ends. Give its `address` to others as TEMPORAL_ADDRESS. */
export async function startTemporal(dataDir = scratchDir()) {
  started.push(await openTemporal({ dataDir, settings: parseSettings({ TEMPORAL_UI_PORT: '0' }), log: testLog }));
  return started.at(-1)!;
}

/** Under ASSAY_RECORD_HISTORIES=1, saves a workflow's history as the replay fixture `test/histories/NAME.json`. */
export async function recordHistory(name: string, handle: Pick<WorkflowHandle, 'fetchHistory'>) {
  if (!process.env.ASSAY_RECORD_HISTORIES) return;
  const history = JSON.parse(historyToJSON(await handle.fetchHistory()));
  // Host names and file paths are no part of a replay.
  const anonymous = (key: string, value: unknown) =>
    /^(identity|stackTrace|stickyTaskQueue)$/.test(key) ? undefined : value;
  const text = JSON.stringify(history, anonymous).replace(/\d+@[^"]*?-[0-9a-f]{32}/g, 'sticky');
  mkdirSync(packagePath('test', 'histories'), { recursive: true });
  writeFileSync(packagePath('test', 'histories', `${name}.json`), `${text}\n`);
}
