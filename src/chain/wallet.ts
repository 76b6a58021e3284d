// Reads a hotkey from a btcli wallet. The coldkey is never needed. No message quotes the file.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ristretto255 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { decodeAddress } from '@polkadot/util-crypto/address';
import { mnemonicToMiniSecret, mnemonicValidate } from '@polkadot/util-crypto/mnemonic';
import { addressOf, Hotkey } from '../protocol/hotkey.js';
import { codeOf, messageOf, UsageError } from '../rules/errors.js';
import type { Settings } from '../settings/schema.js';

const ENCRYPTED = /^(\$NACL|\$ANSIBLE_VAULT|gAAAAA)/;
const SR25519 = /^(1|sr25519)$/i;

export type WalletSettings = Pick<Settings, 'WALLET_PATH' | 'WALLET_NAME' | 'WALLET_HOTKEY'>;

export function hotkeyFile({ WALLET_PATH, WALLET_NAME, WALLET_HOTKEY }: WalletSettings): string {
  return join(WALLET_PATH.replace(/^~(?=\/|$)/, homedir()), WALLET_NAME, 'hotkeys', WALLET_HOTKEY);
}

export function loadHotkey(settings: WalletSettings): Hotkey {
  const path = hotkeyFile(settings);
  try {
    return readKeyFile(new TextDecoder().decode(readFileSync(path)).trim());
  } catch (error) {
    const cause =
      codeOf(error) === 'ENOENT' ? 'there is no such file. Check WALLET_PATH and WALLET_NAME too.' : messageOf(error);
    throw new UsageError(`WALLET_HOTKEY: cannot use ${path}: ${cause}`);
  }
}

function fieldsOf(text: string): Record<string, string | undefined> {
  if (!text.startsWith('{'))
    return /\s/.test(text) ? { secretPhrase: text } : { [text.length < 128 ? 'secretSeed' : 'privateKey']: text };
  try {
    // Some releases wrote a key with a leading space.
    const entries = Object.entries(JSON.parse(text) as object).filter(([, value]) => value !== null && value !== '');
    return Object.fromEntries(entries.map(([key, value]) => [key.trim(), String(value)]));
  } catch {
    throw new Error('it is not valid JSON. Restore it with `btcli wallet regen-hotkey`.');
  }
}

function hex(text: string, bytes: number): Buffer {
  const digits = text.replace(/^0x/, '');
  if (digits.length === 2 * bytes && /^[0-9a-f]+$/i.test(digits)) return Buffer.from(digits, 'hex');
  throw new Error(`its secret is not ${2 * bytes} hex digits. Restore it with \`btcli wallet regen-hotkey\`.`);
}

function fromPhrase(phrase: string): Hotkey {
  const words = phrase.trim().split(/\s+/).join(' ');
  if (!mnemonicValidate(words)) throw new Error('its secret phrase is not a valid mnemonic.');
  return Hotkey.fromSeed(mnemonicToMiniSecret(words));
}

/** The wallet stores the scalar itself, and the signing library wants it times the cofactor. */
function fromPrivateKey(key: Buffer): Hotkey {
  const scalar = bytesToNumberLE(key.subarray(0, 32));
  const secretKey = Buffer.concat([numberToBytesLE(8n * scalar, 32), key.subarray(32)]);
  return new Hotkey(ristretto255.Point.BASE.multiply(scalar).toBytes(), secretKey);
}

function readKeyFile(text: string): Hotkey {
  if (ENCRYPTED.test(text)) {
    throw new Error('it is encrypted. Write it again with `btcli wallet regen-hotkey --no-use-password`.');
  }
  const {
    secretPhrase,
    secretSeed,
    privateKey,
    ss58Address,
    cryptoType = '1',
    signingScheme = 'sr25519',
    hashedDescriptor,
  } = fieldsOf(text);
  if (!SR25519.test(cryptoType) || !SR25519.test(signingScheme) || hashedDescriptor) {
    throw new Error('it is not an sr25519 key, and the protocol takes no other. Register an sr25519 hotkey.');
  }
  const hotkey =
    (secretPhrase && fromPhrase(secretPhrase)) ||
    (secretSeed && Hotkey.fromSeed(hex(secretSeed, 32))) ||
    (privateKey && fromPrivateKey(hex(privateKey, 64)));
  if (!hotkey)
    throw new Error('it holds only a public key. Name the hotkey file itself, not the one that ends in pub.txt.');
  if (ss58Address && addressOf(decodeAddress(ss58Address)) !== hotkey.address) {
    throw new Error(
      `its secret belongs to ${hotkey.address}, not to the address that it states. Restore it with \`btcli wallet regen-hotkey\`.`,
    );
  }
  return hotkey;
}
