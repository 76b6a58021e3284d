import { getBlob } from '../../ledger/blobs.js';
import type { Db } from '../../ledger/db.js';
import { getImplementation } from '../../ledger/implementations.js';
import { countedEntries, gradedBy, whyRevoked } from '../../ledger/observations.js';
import { pinnedOf, recordOf } from '../../ledger/records.js';
import type { Round } from '../../ledger/rounds.js';
import type { Evidence } from '../../protocol/evidence.js';
import { type Bundle, FORMAT } from './format.js';

/** The bundle of a scored round, as its latest grading stands. `history` is the workflow's, as JSON text. */
export async function bundleOf(db: Db, round: Round, history: string): Promise<Bundle> {
  const text = async (hash: string | null): Promise<string> => (await getBlob(db, hash)).toString();
  const entries = await countedEntries(db, round);
  const implementation = await getImplementation(db, gradedBy(round, entries)[0] ?? '');
  const responses: Bundle['responses'] = [];
  for (const { uid, hotkey, body_hash, headers, error, latency_ms } of entries) {
    responses.push({
      uid,
      hotkey,
      body: body_hash ? await text(body_hash) : '',
      headers: JSON.parse(headers ?? '{}') as Record<string, string>,
      error,
      latency_ms,
    });
  }
  return {
    ...FORMAT,
    round: round.id,
    evidence: round.evidence ?? '',
    evidence_signature: round.evidence_signature ?? '',
    policy: (JSON.parse(round.evidence ?? '{}') as Evidence).policy,
    lease: await text(round.lease_hash),
    responses,
    receipt: await text(round.receipt_hash),
    cases: await text(round.suite_hash),
    implementation: { ...recordOf(implementation) },
    harness: pinnedOf(implementation).harness ?? {},
    verdicts: entries.flatMap(({ uid, run }) => {
      if (!run) return [];
      const other = run.implementation_id !== implementation.id && { graded_by: run.implementation_id };
      return [{ uid, result: run.result, marks: run.marks ?? '', ...other }];
    }),
    payments: entries.map(({ uid, payment }) => ({ uid, payment })),
    revoked: whyRevoked(entries),
    history: JSON.parse(history) as Bundle['history'],
  };
}
