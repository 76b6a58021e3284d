// Open workflows must survive an upgrade. To record the fixtures again, run the tests with ASSAY_RECORD_HISTORIES=1.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { packagePath } from '../../src/settings/paths.js';
import { replayHistory } from '../../src/workers/replay.js';
import * as workflows from '../../src/workflows/index.js';

const fixtures = readdirSync(packagePath('test', 'histories'));
const read = (name: string) => readFileSync(packagePath('test', 'histories', name), 'utf8');

test.each(fixtures)('%s replays', async (name) => expect(await replayHistory(JSON.parse(read(name)))).toBeUndefined());

test('every workflow has a fixture', () => {
  expect(new Set(fixtures.map((name) => name.split(/[-.]/)[0]))).toEqual(new Set(Object.keys(workflows)));
});

test('a history with another step does not replay', async () => {
  expect(
    await replayHistory(JSON.parse(read('challenge-scored.json').replace('"askMiners"', '"bribeMiners"'))),
  ).toMatch(/nondeterminism/i);
});
