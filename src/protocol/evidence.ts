// The validator's signed statement of what a round was graded on.
import { z } from 'zod';
import { sha256 } from './hash.js';
import { type Hotkey, verifySignature } from './hotkey.js';

export const Evidence = z.object({
  validator: z.string(),
  genesis_hash: z.string(),
  netuid: z.int(),
  round_id: z.int(),
  /** SHA-256 of the exact lease, commit request and receipt, and of the hidden cases as they are stored. */
  lease_hash: z.string(),
  commit_hash: z.string(),
  receipt_hash: z.string(),
  suite_hash: z.string(),
  /** By uid: the miners who get no observation, and why. */
  excuses: z.record(z.string(), z.string()),
  policy: z.record(z.string(), z.union([z.string(), z.number()])),
});
export type Evidence = z.output<typeof Evidence>;

/** Epistula messages start with hex digits and extrinsics with a call index, so this can pass for neither. */
const message = (text: string): Buffer => Buffer.from(`assay-round-evidence-v1:${sha256(text)}`);

/** The text is what is signed, so it is stored and shown as it is. */
export function signEvidence(hotkey: Hotkey, evidence: Evidence): { text: string; signature: string } {
  const text = JSON.stringify(evidence);
  return { text, signature: Buffer.from(hotkey.sign(message(text))).toString('hex') };
}

export function isSignedBy(address: string, text: string, signature: string): boolean {
  return verifySignature(address, message(text), Buffer.from(signature, 'hex'));
}
