import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, test } from '@jest/globals';
import { packagePath } from '../../src/settings/paths.js';

/** A suite that needs an outside part. Without the part it skips visibly for a user, and fails in CI. */
export function describeWith(part: string, present: unknown, name: string, suite: () => void) {
  if (present) return describe(name, suite);
  if (process.env.CI) {
    return test(name, () => {
      throw new Error(`CI needs ${part}`);
    });
  }
  process.stderr.write(`Skipping "${name}": it needs ${part}\n`);
  return test.skip(`${name} (needs ${part})`, () => {});
}

/** Third-party test data, which this repository does not carry. */
export const outsideData = (...parts: string[]) =>
  join(process.env.ASSAY_TEST_DATA ?? packagePath('..', 'shared', 'data'), ...parts);

export const describeWithOutsideData = (name: string, suite: () => void) =>
  describeWith('the third-party data (ASSAY_TEST_DATA)', existsSync(outsideData()), name, suite);

export const testData = (...parts: string[]) => packagePath('test', 'data', ...parts);

const scratchDirs: string[] = [];
afterAll(() => scratchDirs.forEach((dir) => rmSync(dir, { recursive: true, force: true })));

/** A new folder, removed when the test file ends. */
export function scratchDir() {
  scratchDirs.push(mkdtempSync(join(tmpdir(), 'assay-test-')));
  return scratchDirs.at(-1)!;
}
