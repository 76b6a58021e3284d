import { readFile } from 'node:fs/promises';
import { replaceFile } from '../protocol/files.js';
import { UsageError } from '../rules/errors.js';
import { type SubnetFlags, withSubnet } from './local-subnet.js';
import { print } from './print.js';
import { stopped, stopSignal } from './signals.js';

const HEADING = '# Written by `assay devnet`. It holds only while that process runs.';

export async function devnet(flags: SubnetFlags & { writeConfig: string }): Promise<void> {
  const { writeConfig: file } = flags;
  const existing = await readFile(file, 'utf8').catch(() => '');
  if (existing.trim() && !existing.startsWith(HEADING))
    throw new UsageError(`--write-config: ${file} holds other settings, and was not replaced.`);
  const signal = stopSignal();
  await withSubnet({ ...flags, spareMiner: true }, async ({ values, node, service, miners }) => {
    const lines = Object.entries(values).map(
      ([key, value]) => `${key}=${/^[\w:/.-]*$/.test(value) ? value : `'${value}'`}`,
    );
    await replaceFile(file, `${[HEADING, ...lines].join('\n')}\n`);
    print(`Chain ${node.url}, problem service ${service.url} and ${miners.length} miners are up.`);
    print(`Start a validator with: assay run --config ${file} --data-dir NEW_DIR`);
    await stopped(signal);
  });
}
