import { expect, test } from '@jest/globals';
import { isAuthentic, isFresh, sign, signingMessage } from '../../src/protocol/epistula.js';
import { requestId, sha256 } from '../../src/protocol/hash.js';
import { ReplayCache } from '../../src/protocol/replays.js';
import { hotkeyNamed } from '../support/rounds.js';
import { vectors } from '../support/vectors.js';

const [sender, recipient, stranger] = [
  hotkeyNamed('sender'),
  hotkeyNamed('recipient').address,
  hotkeyNamed('stranger').address,
];
const body = Buffer.from('{"request_id":"abc"}');

test("request ids and signed messages equal the reference's", () => {
  for (const v of vectors.request_id) expect(requestId(v.challenge_id, v.uid, v.hotkey)).toBe(v.request_id);
  for (const v of vectors.signing_message) {
    expect(signingMessage(sha256(Buffer.from(v.body_hex, 'hex')), v.uuid, String(v.timestamp), v.signed_for)).toBe(
      v.message,
    );
  }
});

test('a signature holds for its own body, signer and recipient, and no changed header', () => {
  const headers = sign(sender, body, recipient);
  expect(isAuthentic(headers, body, recipient, sender.address)).toBe(true);
  expect(isAuthentic(headers, Buffer.from(`${body} `), recipient)).toBe(false);
  expect(isAuthentic(headers, body, stranger)).toBe(false);
  expect(isAuthentic(headers, body, recipient, stranger)).toBe(false);
  for (const [name, value] of Object.entries(headers)) {
    for (const changed of ['', `${value}1`, stranger])
      expect(isAuthentic({ ...headers, [name]: changed }, body, recipient)).toBe(false);
  }
});

test('a signature over the wrapped message is accepted too', () => {
  const headers = sign(sender, body, '');
  const message = signingMessage(sha256(body), headers['Epistula-Uuid'], headers['Epistula-Timestamp'], '');
  const wrapped = Buffer.from(sender.sign(Buffer.from(`<Bytes>${message}</Bytes>`))).toString('hex');
  expect(isAuthentic({ ...headers, 'Epistula-Request-Signature': `0x${wrapped}` }, body, '')).toBe(true);
});

test('a signature is fresh for 8 s either way', () => {
  const headers = sign(sender, body, '', 100_000);
  expect([91_999, 92_000, 108_000, 108_001].map((now) => isFresh(headers, now))).toEqual([false, true, true, false]);
});

test('a request is remembered while it is fresh, and a full cache refuses instead of forgetting', () => {
  const [cache, future, other] = [new ReplayCache(1), sign(sender, body, '', 8000), sign(sender, body, '', 16_000)];
  expect([
    cache.admit(future, 0),
    cache.admit(future, 16_000),
    cache.admit(other, 16_000),
    cache.admit(other, 16_001),
  ]).toEqual([true, false, false, true]);
});

test('a hotkey shows no secret when it is logged', () => {
  expect(Object.keys(JSON.parse(JSON.stringify(sender))).sort()).toEqual(['address', 'publicKey']);
});
