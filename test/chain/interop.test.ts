// Against code and data that Assay did not write. Nothing here opens a connection.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Metadata, TypeRegistry } from '@polkadot/types';
import { hexToU8a } from '@polkadot/util';
import { blake2AsU8a } from '@polkadot/util-crypto';
import fc from 'fast-check';
import { commitPlaintext, VERSION_KEY } from '../../src/chain/calls.js';
import { SIGNED_EXTENSIONS } from '../../src/chain/link.js';
import { axonOf } from '../../src/chain/metagraph.js';
import { decrypt, encrypt, parseCiphertext, QUICKNET_KEY } from '../../src/chain/timelock.js';
import { loadHotkey } from '../../src/chain/wallet.js';
import { isAuthentic, sign, signingMessage } from '../../src/protocol/epistula.js';
import { sha256 } from '../../src/protocol/hash.js';
import { addressOf, verifySignature } from '../../src/protocol/hotkey.js';
import { revealBlock, revealRound } from '../../src/rules/epochs.js';
import { weightVector } from '../../src/rules/weights.js';
import { describeWith, describeWithOutsideData, outsideData, scratchDir, testData } from '../support/parts.js';
import { askPython } from '../support/python.js';
import { hotkeyNamed } from '../support/rounds.js';

const peers = process.env.ASSAY_TEST_PEERS;
// The SDK makes its folders in the home folder as it loads.
const ask = (script: string, given: unknown) => askPython(peers!, script, given, { HOME: scratchDir() });

describeWith('a Python with bittensor 10.5.0 (ASSAY_TEST_PEERS)', peers, "the reference's packages", () => {
  test("the wallet's key files load, and signatures verify in both directions", async () => {
    const [WALLET_PATH, body, ours] = [scratchDir(), Buffer.from('{"request_id":"abc"}'), hotkeyNamed('ours')];
    const headers = sign(ours, body, '');
    const message = signingMessage(sha256(body), headers['Epistula-Uuid'], headers['Epistula-Timestamp'], '');
    const theirs = await ask(
      `from bittensor_wallet import Keypair, Wallet
import os
pairs = {"phrase": Keypair.create_from_mnemonic(Keypair.generate_mnemonic()), "seed": Keypair.create_from_seed(os.urandom(32).hex()),
         "private": Keypair.create_from_private_key("1f1995bdf3a17b60626a26cfe6f564b337d46056b7a1281b64c649d592ccda0a" + "9c" * 32)}
for name, pair in pairs.items(): Wallet(name="w", hotkey=name, path=given["path"]).set_hotkey(pair, encrypt=False, overwrite=True)
Wallet(name="w", hotkey="locked", path=given["path"]).set_hotkey(pairs["seed"], encrypt=True, overwrite=True, hotkey_password="long enough")
Wallet(name="w", hotkey="seed", path=given["path"]).set_hotkeypub(pairs["seed"], overwrite=True)
verifier = Keypair(ss58_address=given["signer"])
answer = {"verified": [verifier.verify(text, given["signature"]) for text in (given["message"], given["message"] + "x")],
          "keys": {name: [pair.ss58_address, pair.sign(given["message"]).hex()] for name, pair in pairs.items()}}`,
      { path: WALLET_PATH, message, signer: ours.address, signature: headers['Epistula-Request-Signature'] },
    );
    const load = (WALLET_HOTKEY: string) => loadHotkey({ WALLET_PATH, WALLET_NAME: 'w', WALLET_HOTKEY });
    expect(theirs.verified).toEqual([true, false]);
    for (const name of ['phrase', 'seed', 'private']) {
      const [address, signature] = theirs.keys[name];
      expect(load(name).address).toBe(address);
      expect(
        isAuthentic(
          { ...headers, 'Epistula-Signed-By': address, 'Epistula-Request-Signature': `0x${signature}` },
          body,
          '',
        ),
      ).toBe(true);
    }
    expect(() => load('locked')).toThrow('encrypted');
    expect(() => load('seedpub.txt')).toThrow('only a public key');
  });

  test("weight vectors and the version key equal the SDK's", async () => {
    const weight = fc.oneof(
      fc.double({ min: 0, max: 1, noNaN: true }),
      fc.nat(12),
      fc.nat(1e9).map((n) => n / 1e9),
    );
    const inputs = fc.sample(fc.array(weight, { minLength: 1, maxLength: 64 }), 2000);
    const theirs = await ask(
      `from bittensor.core.settings import version_as_int
from bittensor.utils.weight_utils import convert_and_normalize_weights_and_uids as convert
answer = [version_as_int, [list(zip(*[map(int, column) for column in convert(list(range(len(w))), w)])) for w in given]]`,
      inputs,
    );
    expect([VERSION_KEY, inputs.map(weightVector)]).toEqual(theirs);
  });

  test("reveal rounds and ciphertext sizes equal bittensor-drand's", async () => {
    const state = fc.record({
      tempo: fc.integer({ min: 1, max: 720 }),
      ago: fc.nat(720),
      pendingIn: fc.option(fc.integer({ min: -5, max: 400 })),
      index: fc.nat(1e4),
      period: fc.integer({ min: 1, max: 3 }),
    });
    const head = 9_000_000;
    const inputs = fc
      .sample(state, { numRuns: 400, unbiased: true })
      .map(({ tempo, ago, pendingIn, index, period }) => {
        const since = ago % tempo;
        return {
          tempo,
          index,
          period,
          lastEpochBlock: head - since,
          blocksSinceLastStep: since,
          pendingEpochAt: pendingIn === null ? 0 : head + pendingIn,
        };
      });
    const theirs = await ask(
      `import time
from bittensor_drand import get_encrypted_commit_v2 as commit
def one(e):
    before = time.time()
    sealed, round = commit([1, 2], [65535, 7], 10005000, e["lastEpochBlock"], e["pendingEpochAt"], e["index"], e["tempo"], e["blocksSinceLastStep"], ${head}, e["period"], 12.0, bytes(32))
    return [before, time.time(), round, sealed.hex()]
answer = [one(e) for e in given]`,
      inputs,
    );
    const wrong = inputs.filter((epochs, n) => {
      const [before, after, round] = theirs[n];
      const ours = (seconds: number) =>
        revealRound(revealBlock(epochs, head, epochs.period) - head, 12_000, 1000 * seconds);
      return round < ours(before) || round > ours(after);
    });
    expect(wrong).toEqual([]);
    const plaintext = commitPlaintext(new Uint8Array(32), [
      [1, 65535],
      [2, 7],
    ]);
    expect(parseCiphertext(Buffer.from(theirs[0][3], 'hex')).sealed).toHaveLength(plaintext.length + 16);
  });

  test('each side decrypts what the other encrypted for a past round', async () => {
    const { round, signature } = JSON.parse(readFileSync(testData('timelock-vectors.json'), 'utf8'));
    // The package wraps a ciphertext with its round.
    const wrapper = '(Bytes, u64)';
    const registry = new TypeRegistry();
    const ours = registry
      .createType(wrapper, [`0x${encrypt(Buffer.from('from Assay'), round, QUICKNET_KEY).toString('hex')}`, round])
      .toU8a();
    const [opened, sealed] = await ask(
      `from bittensor_drand import decrypt_with_signature, encrypt_at_round
answer = [decrypt_with_signature(bytes.fromhex(given[0]), given[1]).decode(), encrypt_at_round(b"from Python", given[2])[0].hex()]`,
      [Buffer.from(ours).toString('hex'), signature, round],
    );
    const [ciphertext] = registry.createType(wrapper, hexToU8a(sealed)).toJSON() as [string];
    expect([opened, decrypt(Buffer.from(hexToU8a(ciphertext)), hexToU8a(signature)).toString()]).toEqual([
      'from Assay',
      'from Python',
    ]);
  });
});

describeWithOutsideData("mainnet's own data", () => {
  const read = (name: string) => readFileSync(outsideData('chain', name));
  function mainnet() {
    const registry = new TypeRegistry();
    const metadata = new Metadata(registry, read('finney-spec424-metadata-v16.scale'));
    registry.setMetadata(metadata, undefined, SIGNED_EXTENSIONS);
    return { registry, metadata };
  }

  test('a real commit verifies over the bytes that we would sign, and has our layout', () => {
    const { registry } = mainnet();
    const commit = JSON.parse(read('finney-signed-commit.json').toString());
    const payload = registry.createType('ExtrinsicPayload', commit, { version: 4 }).toU8a({ method: true });
    expect(verifySignature(addressOf(hexToU8a(commit.signer)), blake2AsU8a(payload), hexToU8a(commit.signature))).toBe(
      true,
    );
    const call = registry.createType('Call', commit.method);
    const [, mechanism, ciphertext, round, version] = call.args.map((arg) => arg.toJSON());
    expect([call.method, mechanism, round, version]).toEqual(['commitTimelockedMechanismWeights', 0, 32340463, 4]);
    expect(parseCiphertext(Buffer.from(hexToU8a(ciphertext as string))).sealed).toHaveLength(
      commitPlaintext(new Uint8Array(32), Array(4).fill([1, 1])).length + 16,
    );
  });

  test('a recorded subnet decodes, with its axons', () => {
    const { registry, metadata } = mainnet();
    const reply = JSON.parse(read('finney-netuid1-block6852690.json').toString()).NeuronInfoRuntimeApi_get_neurons_lite;
    const { output } = metadata.asLatest.apis
      .find(({ name }) => name.eq('NeuronInfoRuntimeApi'))!
      .methods.find(({ name }) => name.eq('get_neurons_lite'))!;
    const neurons = [...(registry.createType(registry.createLookupType(output), hexToU8a(reply)) as any)];
    expect([neurons.length, neurons.filter(({ axonInfo }) => axonOf(axonInfo)).length]).toEqual([1024, 827]);
    expect(addressOf(neurons[0].hotkey.toU8a())).toBe('5DkMmXtWf16RNdusZGCrJ7ca7ADPgRnZLVWCWbgA7s7sy1AQ');
  });
});
