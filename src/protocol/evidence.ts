// The validator's signed statement of what a round was graded on.
import type { Excuse } from '../rules/outcomes.js';
import { sha256 } from './hash.js';
import { type Hotkey, verifySignature } from './hotkey.js';

export interface Evidence {
  validator: string;
  genesis_hash: string;
  netuid: number;
  round_id: number;
  /** SHA-256 of the exact lease, commit request and receipt, and of the hidden cases as they are stored. */
  lease_hash: string;
  commit_hash: string;
  receipt_hash: string;
  suite_hash: string;
  /** By uid: the miners who get no observation. */
  excuses: Record<string, Excuse>;
  policy: Record<string, string | number>;
}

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
