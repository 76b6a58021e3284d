import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { MinerSettings } from '../../src/miner/settings.js';
import { parseSettings, readValues } from '../../src/settings/load.js';
import { packagePath } from '../../src/settings/paths.js';
import { SettingsSchema } from '../../src/settings/schema.js';
import { scratchDir } from '../support/parts.js';

function load(text: string, environment = {}) {
  const file = join(scratchDir(), '.env');
  writeFileSync(file, text);
  return parseSettings(readValues(file, environment));
}

test('quotes, export, comments, a byte-order mark and CRLF give the same settings', () => {
  const clean = load('NETUID=5\nWALLET_NAME=cold\nDOCKER_MEMORY=1g\n');
  expect(
    load(
      '\ufeffexport NETUID="5"\r\n\r\n# a comment\r\nWALLET_NAME=\'cold\' # mine\r\n DOCKER_MEMORY = 1G\r\nDATASET_DIR=\r\nUNKNOWN=1',
    ),
  ).toEqual(clean);
  expect(clean).toMatchObject({ NETUID: 5, WALLET_NAME: 'cold', DOCKER_MEMORY: 2 ** 30 });
});

test('the file wins over the environment', () => {
  expect(load('NETUID=5', { NETUID: '6', WALLET_NAME: 'w' })).toMatchObject({ NETUID: 5, WALLET_NAME: 'w' });
});

test.each([
  'PROBLEM_SERVER_URL=http://example.org',
  'NETUID=five',
  'EXECUTOR=subprocess',
  'DOCKER_IMAGE=python:3.12-slim',
  'DOCKER_MEMORY=256',
  'WALLET_NAME=YOUR_WALLET',
  'PER_TEST_TIMEOUT_S=0',
  'BAND_LOW=0.9',
])('%s is refused, naming the key', (line) => {
  expect(() => load(line)).toThrow(new RegExp(`^${line.split('=')[0]}: `));
});

test('every setting is documented', () => {
  const undocumented = (keys: string[], page: string) =>
    keys.filter((key) => !readFileSync(packagePath('docs', page), 'utf8').includes(`\`${key}\``));
  expect(undocumented(Object.keys(SettingsSchema.shape), 'settings.md')).toEqual([]);
  expect(undocumented(Object.keys(MinerSettings.shape), 'mining.md')).toEqual([]);
});
