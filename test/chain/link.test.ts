import { expect, test } from '@jest/globals';
import { CALLS_PER_CONNECTION, Link } from '../../src/chain/link.js';
import { newSubnet } from '../support/world.js';

test('a well-used connection is replaced, though never under a running call', async () => {
  const link = new Link([(await newSubnet({ problems: [] })).values.SUBTENSOR_CHAIN_ENDPOINT!]);
  const current = () => link.call(async (api) => api);
  const first = await link.call(async (api) => {
    for (let n = 0; n <= CALLS_PER_CONNECTION; n++) expect((await current()) === api).toBe(true);
    return api;
  });
  expect((await current()) === first).toBe(false);
  link.close();
});
