// Epistula version 2: how requests and miner responses are signed.
import { randomUUID } from 'node:crypto';
import { MAX_SKEW_MS } from '../rules/policy.js';
import { sha256 } from './hash.js';
import { type Hotkey, verifySignature } from './hotkey.js';

const HEADER_NAMES = [
  'Epistula-Version',
  'Epistula-Timestamp',
  'Epistula-Uuid',
  'Epistula-Signed-By',
  'Epistula-Signed-For',
  'Epistula-Request-Signature',
] as const;

export type EpistulaHeaders = Record<(typeof HEADER_NAMES)[number], string>;

/** The six headers in their exact spelling. `get` is asked for lower-case names, and an absent header is empty. */
export function epistulaHeaders(get: (name: string) => unknown): EpistulaHeaders {
  const entries = HEADER_NAMES.map((name) => [name, String(get(name.toLowerCase()) ?? '')]);
  return Object.fromEntries(entries) as EpistulaHeaders;
}

export function signingMessage(bodyHash: string, uuid: string, timestamp: string, signedFor: string): string {
  return `${bodyHash}.${uuid}.${timestamp}.${signedFor}`;
}

/** `signedFor` is the recipient's hotkey, or empty for the problem service. A body may come in parts. */
export function sign(
  hotkey: Hotkey,
  body: Uint8Array | Uint8Array[],
  signedFor: string,
  nowMs?: number,
): EpistulaHeaders {
  const bodyHash = sha256(...[body].flat());
  const [uuid, timestamp] = [randomUUID(), String(nowMs ?? Date.now())];
  const signature = hotkey.sign(Buffer.from(signingMessage(bodyHash, uuid, timestamp, signedFor)));
  return {
    'Epistula-Version': '2',
    'Epistula-Timestamp': timestamp,
    'Epistula-Uuid': uuid,
    'Epistula-Signed-By': hotkey.address,
    'Epistula-Signed-For': signedFor,
    'Epistula-Request-Signature': `0x${Buffer.from(signature).toString('hex')}`,
  };
}

/** Checks all but freshness, which can be judged only on arrival. Omit `signedBy` to accept any signer. */
export function isAuthentic(headers: EpistulaHeaders, body: Uint8Array, signedFor: string, signedBy?: string): boolean {
  const { 'Epistula-Timestamp': timestamp, 'Epistula-Uuid': uuid, 'Epistula-Signed-By': signer } = headers;
  const hex = /^(?:0x)?([0-9a-fA-F]{128})$/.exec(headers['Epistula-Request-Signature'])?.[1];
  // Only plain ASCII: peers decode other header bytes differently, and one that the service refuses sinks the commit.
  if (!hex || !/^[ -~]{1,256}$/.test(uuid) || !/^\d{1,16}$/.test(timestamp)) return false;
  if (headers['Epistula-Version'] !== '2') return false;
  if (headers['Epistula-Signed-For'] !== signedFor || signer !== (signedBy ?? signer)) return false;
  const message = signingMessage(sha256(body), uuid, timestamp, signedFor);
  // The Python wallet accepts the wrapped form too.
  return [message, `<Bytes>${message}</Bytes>`].some((signed) =>
    verifySignature(signer, Buffer.from(signed), Buffer.from(hex, 'hex')),
  );
}

/** How far the signer's clock is ahead of ours. */
export function skewMs(headers: EpistulaHeaders, nowMs: number = Date.now()): number {
  return Number(headers['Epistula-Timestamp']) - nowMs;
}

export function isFresh(headers: EpistulaHeaders, nowMs: number = Date.now()): boolean {
  return Math.abs(skewMs(headers, nowMs)) <= MAX_SKEW_MS;
}
