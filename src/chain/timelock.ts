// Timelock encryption as subtensor reads it: a key is sealed to a future drand round, and the message to that key.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { bls12_381 as bls } from '@noble/curves/bls12-381.js';
import { bytesToNumberBE, numberToBytesBE, numberToBytesLE } from '@noble/curves/utils.js';

/** The key of drand's quicknet, whose pulses subtensor stores. */
export const QUICKNET_KEY =
  '83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d106451' +
  '0d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a';

const DST = 'BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_';
const CIPHER_SUITE = Buffer.from('AES_GCM_');
const G2_BYTES = 96;
const TAG_BYTES = 16;

type G1 = typeof bls.G1.Point.BASE;
type G2 = typeof bls.G2.Point.BASE;

const hash = (...parts: Uint8Array[]): Buffer => createHash('sha256').update(Buffer.concat(parts)).digest();
const xor = (a: Uint8Array, b: Uint8Array): Uint8Array => a.map((byte, index) => byte ^ (b[index] ?? 0));
const sized = (...parts: Uint8Array[]): Buffer => {
  const content = Buffer.concat(parts);
  return Buffer.concat([numberToBytesLE(content.length, 8), content]);
};

/** The point that a beacon signs for a round. */
export const roundPoint = (round: number): G1 => bls.G1.hashToCurve(hash(numberToBytesBE(round, 8)), { DST });

const blindingOf = (sigma: Uint8Array, key: Uint8Array): bigint =>
  bls.fields.Fr.create(bytesToNumberBE(hash(sigma, key)));

/** The chain's library writes each of the pairing's twelve coefficients little-endian. */
function maskOf(g1: G1, g2: G2): Buffer {
  const { c0, c1 } = bls.pairing(g1, g2);
  const coefficients = [c0, c1].flatMap((six) => [six.c0, six.c1, six.c2]).flatMap((two) => [two.c0, two.c1]);
  return hash(...coefficients.map((coefficient) => numberToBytesLE(coefficient, 48)));
}

export function encrypt(
  plaintext: Uint8Array,
  round: number,
  beaconKey: string,
  random: (size: number) => Uint8Array = randomBytes,
): Buffer {
  const [key, sigma, nonce] = [random(32), random(32), random(12)];
  const blinding = blindingOf(sigma, key);
  const mask = maskOf(roundPoint(round), bls.G2.Point.fromHex(beaconKey).multiply(blinding));
  const aes = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = sized(aes.update(plaintext), aes.final(), aes.getAuthTag());
  return Buffer.concat([
    bls.G2.Point.BASE.multiply(blinding).toBytes(),
    sized(xor(sigma, mask)),
    sized(xor(key, hash(sigma))),
    sized(sealed, sized(nonce)),
    sized(CIPHER_SUITE),
  ]);
}

/** The length-prefixed fields that make up these bytes. */
function fieldsOf(bytes: Buffer): Buffer[] {
  if (bytes.length === 0) return [];
  const end = 8 + Number(bytes.readBigUInt64LE());
  if (end > bytes.length) throw new RangeError('The ciphertext is cut short.');
  return [bytes.subarray(8, end), ...fieldsOf(bytes.subarray(end))];
}

export interface Ciphertext {
  blinded: G2;
  maskedSigma: Buffer;
  maskedKey: Buffer;
  sealed: Buffer;
  nonce: Buffer;
}

export function parseCiphertext(bytes: Buffer): Ciphertext {
  const [maskedSigma, maskedKey, body, suite, ...more] = fieldsOf(bytes.subarray(G2_BYTES));
  const [sealed, nonce] = body ? fieldsOf(body) : [];
  if (!maskedSigma || !maskedKey || !sealed || !nonce || !suite?.equals(CIPHER_SUITE) || more.length > 0) {
    throw new RangeError('The ciphertext has another layout.');
  }
  return { blinded: bls.G2.Point.fromBytes(bytes.subarray(0, G2_BYTES)), maskedSigma, maskedKey, sealed, nonce };
}

/** `signature` is the beacon's pulse for the round. Throws if it does not open the ciphertext. */
export function decrypt(ciphertext: Buffer, signature: Uint8Array): Buffer {
  const { blinded, maskedSigma, maskedKey, sealed, nonce } = parseCiphertext(ciphertext);
  const sigma = xor(maskedSigma, maskOf(bls.G1.Point.fromBytes(signature), blinded));
  const key = xor(maskedKey, hash(sigma));
  if (!bls.G2.Point.BASE.multiply(blindingOf(sigma, key)).equals(blinded))
    throw new Error('The signature is for another round.');
  const aes = createDecipheriv('aes-256-gcm', key, nonce).setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([aes.update(sealed.subarray(0, -TAG_BYTES)), aes.final()]);
}
