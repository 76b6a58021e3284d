// Checks every hash, request id and signature in a bundle. It runs nothing.
import { isDeepStrictEqual } from 'node:util';
import { contentHashOf } from '../../ledger/records.js';
import { decodeSuite, type Suite } from '../../protocol/cases.js';
import { decodeMessage } from '../../protocol/decode.js';
import { epistulaHeaders, isAuthentic } from '../../protocol/epistula.js';
import { Evidence, isSignedBy } from '../../protocol/evidence.js';
import { requestId, sha256 } from '../../protocol/hash.js';
import { Lease, Receipt, TaskResponse } from '../../protocol/messages.js';
import { commitBody } from '../../protocol/requests.js';
import { POLICY } from '../../rules/policy.js';
import type { Bundle } from './format.js';

export interface Difference {
  /** What does not hold. */
  kind:
    | 'evidence'
    | 'lease'
    | 'responses'
    | 'receipt'
    | 'cases'
    | 'policy'
    | 'implementation'
    | 'code'
    | 'request_id'
    | 'verdict'
    | 'payment'
    | 'history';
  uid?: number;
  /** Counted from 1. */
  case?: number | undefined;
  detail: string;
}

/** What a bundle's texts hold, as far as they can be read at all. */
export interface Contents {
  evidence: Evidence;
  lease: Lease;
  suite: Suite;
  /** By uid, for each response that was accepted. */
  programs: Map<number, string>;
}

export function authenticate(bundle: Bundle): { differences: Difference[]; contents?: Contents } {
  const differences: Difference[] = [];
  const expect = (holds: unknown, kind: Difference['kind'], detail: string, uid?: number): void =>
    void (holds || differences.push({ kind, ...(uid !== undefined && { uid }), detail }));

  const [signed, leased, revealed] = [
    decodeMessage(Evidence, Buffer.from(bundle.evidence)),
    decodeMessage(Lease, Buffer.from(bundle.lease)),
    decodeSuite(bundle.cases),
  ];
  expect(signed.ok, 'evidence', 'the evidence cannot be read');
  expect(leased.ok, 'lease', 'the lease cannot be read');
  expect(revealed.ok, 'cases', 'the hidden cases cannot be read');
  if (!signed.ok || !leased.ok || !revealed.ok) return { differences };
  const [evidence, lease, suite] = [signed.value, leased.value, revealed.value];

  expect(
    isSignedBy(evidence.validator, bundle.evidence, bundle.evidence_signature),
    'evidence',
    "the validator's signature does not cover this evidence",
  );
  expect(evidence.round_id === bundle.round, 'evidence', `the evidence is that of round ${evidence.round_id}`);
  expect(
    sha256(bundle.lease) === evidence.lease_hash,
    'lease',
    'the lease is not the one that the validator signed for',
  );
  expect(
    sha256(bundle.cases) === evidence.suite_hash,
    'cases',
    'the hidden cases are not those that the validator signed for',
  );
  const receipt = decodeMessage(Receipt, Buffer.from(bundle.receipt));
  expect(
    sha256(bundle.receipt) === evidence.receipt_hash,
    'receipt',
    'the receipt is not the one that the validator signed for',
  );
  expect(
    receipt.ok && receipt.value.accepted && receipt.value.num_submissions === bundle.responses.length,
    'receipt',
    'the receipt does not accept this many responses',
  );
  const committed = bundle.responses.map((response) => ({ ...response, body: Buffer.from(response.body) }));
  expect(
    sha256(commitBody(lease.challenge_id, committed)) === evidence.commit_hash,
    'responses',
    'the responses or their latencies are not those that were committed',
  );
  expect(
    isDeepStrictEqual(bundle.policy, evidence.policy),
    'policy',
    'the policy is not the one that the validator signed for',
  );
  expect(
    isDeepStrictEqual(evidence.policy, { ...POLICY }),
    'policy',
    `the round was paid under another policy than this release's, ${POLICY.release}`,
  );
  const { implementation, harness } = bundle;
  expect(
    contentHashOf({ ...implementation, harness }) === implementation.content_hash,
    'implementation',
    'the record does not match its content hash',
  );

  const programs = new Map<number, string>();
  for (const { uid, hotkey, body, headers, error } of committed) {
    if (error) continue;
    const given = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    const authentic = isAuthentic(
      epistulaHeaders((name) => given.get(name)),
      body,
      evidence.validator,
      hotkey,
    );
    expect(authentic, 'code', "the miner's signature for this validator does not cover this response", uid);
    const response = decodeMessage(TaskResponse, body);
    expect(
      response.ok && response.value.problem_id === requestId(lease.challenge_id, uid, hotkey),
      'request_id',
      'the response answers another request',
      uid,
    );
    if (response.ok) programs.set(uid, response.value.code);
  }
  return { differences, contents: { evidence, lease, suite, programs } };
}
