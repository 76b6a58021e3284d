import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import which from 'which';
import { messageOf, UsageError } from '../rules/errors.js';
import { condaPrefix } from '../settings/conda.js';
import { cachePath } from '../settings/paths.js';

/** Without this the server reports its version to Temporal. */
export const NO_PHONING_HOME = ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];

/** The Temporal CLI: from PATH, else from conda-forge, else as the SDK downloads it. */
export async function findTemporalCli(): Promise<string> {
  const onPath = await which('temporal', { nothrow: true });
  if (onPath) return onPath;
  const prefix = await condaPrefix('temporal', ['temporalio-cli']);
  return prefix ? join(prefix, 'bin', 'temporal') : download(cachePath('temporal-download'));
}

async function download(downloadDir: string): Promise<string> {
  await mkdir(downloadDir, { recursive: true });
  const downloaded = async (): Promise<string | undefined> =>
    (await readdir(downloadDir)).find((name) => !name.endsWith('.downloading'));
  try {
    if (!(await downloaded())) {
      // The SDK downloads only in order to start a server, so one is started and stopped.
      const { TestWorkflowEnvironment } = await import('@temporalio/testing');
      const executable = { type: 'cached-download', downloadDir } as const;
      await (
        await TestWorkflowEnvironment.createLocal({ server: { executable, extraArgs: NO_PHONING_HOME } })
      ).teardown();
    }
    return join(downloadDir, (await downloaded()) ?? 'temporal');
  } catch (error) {
    throw new UsageError(
      `Could not download the Temporal CLI (${messageOf(error)}). ` +
        'Put `temporal` or `micromamba` on PATH, or set TEMPORAL_ADDRESS to a server of your own.',
    );
  }
}
