import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { decodeAddress } from '@polkadot/util-crypto';
import { commitPlaintext } from '../../src/chain/calls.js';
import { beaconKeyOf, endpointsOf, MAINNET_GENESIS } from '../../src/chain/networks.js';
import { decrypt, encrypt, QUICKNET_KEY } from '../../src/chain/timelock.js';
import { hotkeyFile, loadHotkey } from '../../src/chain/wallet.js';
import { addressOf, verifySignature } from '../../src/protocol/hotkey.js';
import { scratchDir, testData } from '../support/parts.js';

const hex = (text: string) => Buffer.from(text, 'hex');

describe('timelock encryption', () => {
  const given = JSON.parse(readFileSync(testData('timelock-vectors.json'), 'utf8'));

  test("gives the vectors' bytes, which only their round's pulse opens", () => {
    for (const { plaintext, ciphertext } of given.vectors) {
      const draws = [given.aesKey, given.sigma, given.nonce].map(hex);
      expect(encrypt(hex(plaintext), given.round, QUICKNET_KEY, () => draws.shift()!).toString('hex')).toBe(ciphertext);
      expect(decrypt(hex(ciphertext), hex(given.signature)).toString('hex')).toBe(plaintext);
      expect(() => decrypt(hex(ciphertext), hex(given.otherRound.signature))).toThrow('another round');
    }
  });

  test("a commit's plaintext is the vector's", () => {
    const alice = decodeAddress('5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY');
    expect(
      Buffer.from(
        commitPlaintext(alice, [
          [1, 65535],
          [2, 32768],
          [3, 7],
        ]),
      ).toString('hex'),
    ).toBe(given.vectors[0].plaintext);
  });
});

test('there is no default network, and only a local chain may have another beacon', () => {
  expect(() => endpointsOf({ NETUID: 5 })).toThrow('SUBTENSOR_NETWORK');
  const local = { NETUID: 5, SUBTENSOR_NETWORK: 'local', DRAND_PUBLIC_KEY: 'other' };
  expect(beaconKeyOf(local)).toBe('other');
  expect(() => beaconKeyOf(local, MAINNET_GENESIS)).toThrow('DRAND_PUBLIC_KEY');
  expect(() =>
    beaconKeyOf({ ...local, SUBTENSOR_NETWORK: 'test', SUBTENSOR_CHAIN_ENDPOINT: 'ws://127.0.0.1:1' }),
  ).toThrow('DRAND_PUBLIC_KEY');
  expect(() => beaconKeyOf({ ...local, SUBTENSOR_CHAIN_ENDPOINT: 'ws://127.0.0.1:1,wss://node.example' })).toThrow(
    'DRAND_PUBLIC_KEY',
  );
});

describe('a hotkey file, with no coldkey beside it', () => {
  // Substrate's public development key, and the wallet library's test key.
  const secretPhrase = 'bottom drive obey lake curtain smoke basket hold race lonely fit walk';
  const secretSeed = 'fac7959dbfe72f052e5a0c3c8d6530f202b02fd8f9f5ca3580ec8deb7797479e';
  const ss58Address = '5DfhGyQdFobKM8NsWvEeAKk5EQQgYe9AydgJ7rMB6E1EqRzV';
  const privateKey =
    '1f1995bdf3a17b60626a26cfe6f564b337d46056b7a1281b64c649d592ccda0a9cffd34d9fb01cae1fba61aeed184c817442a2186d5172416729a4b54dd4b84e';
  const other = addressOf(hex('e4359ad3e2716c539a1d663ebd0a51bdc5c98a12e663bb4c4402db47828c9446'));

  function load(content: string | object) {
    const settings = { WALLET_PATH: scratchDir(), WALLET_NAME: 'w', WALLET_HOTKEY: 'h' };
    mkdirSync(dirname(hotkeyFile(settings)), { recursive: true });
    writeFileSync(hotkeyFile(settings), typeof content === 'string' ? content : JSON.stringify(content));
    return loadHotkey(settings);
  }

  test.each<[string, string | object, string]>([
    ['a phrase', { secretPhrase, secretSeed: null, ss58Address }, ss58Address],
    [
      'a seed and newer fields',
      { secretSeed: `0x${secretSeed}`, cryptoType: '1', accountType: 'x', signingScheme: 'sr25519', future: {} },
      ss58Address,
    ],
    ['a private key and a padded field name', { privateKey, ' ss58Address': other, cryptoType: 1 }, other],
    ['only a phrase, saved on Windows', `\ufeff${secretPhrase}\r\n`, ss58Address],
    ['only a seed', secretSeed, ss58Address],
    ['only a private key', `0x${privateKey}`, other],
  ])('loads with %s, and signs', (_, content, address) => {
    const hotkey = load(content);
    expect(hotkey.address).toBe(address);
    expect(verifySignature(address, hex('01'), hotkey.sign(hex('01')))).toBe(true);
  });

  test.each<[string | object, RegExp]>([
    ['$NACL\x01\x02', /encrypted.*regen-hotkey/],
    ['$ANSIBLE_VAULT;1.1', /encrypted/],
    ['gAAAAAB', /encrypted/],
    [{ ss58Address }, /only a public key/],
    [{ secretSeed, cryptoType: 0 }, /not an sr25519 key/],
    [{ secretSeed, ss58Address: other }, /not to the address that it states/],
    [`{"secretSeed": "${secretSeed}`, /^(?!.*fac7).*not valid JSON/],
    [secretPhrase.replace('walk', 'wall'), /^(?!.*curtain).*not a valid mnemonic/],
  ])('is refused with what to do (%#)', (content, message) => expect(() => load(content)).toThrow(message));
});
