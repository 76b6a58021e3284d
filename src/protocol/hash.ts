import { createHash } from 'node:crypto';

/** Lower-case hex SHA-256 of the parts, joined. Strings are hashed as UTF-8. */
export function sha256(...parts: (Uint8Array | string)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex');
}

/** The id that ties one miner's response to one challenge. */
export function requestId(challengeId: string, uid: number, hotkey: string): string {
  return sha256(['rlvr-challenge-v1', challengeId, uid, hotkey].join('\0'));
}
