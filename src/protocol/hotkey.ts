import { decodeAddress, encodeAddress } from '@polkadot/util-crypto/address';
import { sr25519KeypairFromSeed, sr25519Sign, sr25519Verify, waitReady } from '@polkadot/wasm-crypto';

await waitReady();

const SS58_PREFIX = 42;

export function addressOf(publicKey: Uint8Array): string {
  return encodeAddress(publicKey, SS58_PREFIX);
}

/** An sr25519 key pair. The secret is a private field, so logging or serialising a hotkey cannot leak it. */
export class Hotkey {
  readonly address: string;
  readonly #secretKey: Uint8Array;

  constructor(
    readonly publicKey: Uint8Array,
    secretKey: Uint8Array,
  ) {
    this.address = addressOf(publicKey);
    this.#secretKey = secretKey;
  }

  static fromSeed(seed: Uint8Array): Hotkey {
    const pair = sr25519KeypairFromSeed(seed);
    return new Hotkey(pair.slice(64), pair.slice(0, 64));
  }

  sign(message: Uint8Array): Uint8Array {
    return sr25519Sign(this.publicKey, this.#secretKey, message);
  }
}

/** Whether the holder of `address` signed exactly these bytes. Malformed input is simply false. */
export function verifySignature(address: string, message: Uint8Array, signature: Uint8Array): boolean {
  if (!/^[1-9A-HJ-NP-Za-km-z]{46,49}$/.test(address) || signature.length !== 64) return false;
  try {
    return sr25519Verify(signature, message, decodeAddress(address));
  } catch {
    return false;
  }
}
