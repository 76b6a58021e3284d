// Steps 5 and 6: commit the frozen response set, and trade the token for the hidden cases.
import { attemptsOf, freezeCommit } from '../ledger/attempts.js';
import { getBlob, putBlob } from '../ledger/blobs.js';
import { type Db, write } from '../ledger/db.js';
import { readIdentity } from '../ledger/identity.js';
import { getRound, leaseOf, type Round, updateRound } from '../ledger/rounds.js';
import { type Suite, writeSuite } from '../protocol/cases.js';
import { decodeMessage } from '../protocol/decode.js';
import { signEvidence } from '../protocol/evidence.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { Receipt } from '../protocol/messages.js';
import { POLICY } from '../rules/policy.js';
import { builtinFor, type Pin, readyPin } from './pin.js';
import { type Ended, leasedStep, type Validator } from './validator.js';

export interface Committed {
  commitHash: string;
}

export interface Revealed {
  suiteHash: string;
  numTests: number;
  /** Absent when no grader is ready just now. */
  pin?: Pin | undefined;
}

export interface CommitActivities {
  commit(roundId: number): Promise<Committed | Ended>;
  reveal(roundId: number): Promise<Revealed | Ended>;
}

export function commitActivities(validator: Validator): CommitActivities {
  const { db, service, stopping } = validator;
  return {
    commit: (roundId) =>
      leasedStep<Committed>(validator, roundId, async (round) => {
        if (!round.receipt_hash) {
          const body = await freezeCommit(db, roundId, (await leaseOf(db, round)).challenge_id);
          const receipt = await service.commit(body, round.num_dealt ?? 0, stopping);
          if ('outcome' in receipt) return receipt;
          await write(db, async (tx) => {
            if ((await getRound(tx, roundId)).receipt_hash) return;
            const receipt_hash = await putBlob(tx, roundId, receipt.body);
            await updateRound(tx, roundId, { receipt_hash, committed_at: Date.now(), phase: 'revealing' });
          });
        }
        return { commitHash: (await getRound(db, roundId)).commit_hash ?? '' };
      }),

    reveal: (roundId) =>
      leasedStep<Revealed>(validator, roundId, async (round) => {
        if (!round.suite_hash) {
          const lease = await leaseOf(db, round);
          const receipt = decodeMessage(Receipt, await getBlob(db, round.receipt_hash));
          if (!receipt.ok) throw new Error(`The receipt of round ${roundId} is unreadable.`);
          const reveal = await service.reveal(lease, receipt.value.commit_token, stopping);
          if ('outcome' in reveal) return reveal;
          const revealedAt = Date.now();
          const suite = { entrypoint: lease.entrypoint, tests: reveal.value.tests };
          const unsound = builtinFor(round).checkCases(suite.entrypoint, suite.tests);
          if (unsound) return { outcome: 'protocol_error', reason: `reveal: ${unsound}` };
          await write(db, (tx) => keepReveal(tx, validator.hotkey, roundId, suite, revealedAt));
        }
        const { suite_hash, num_tests, implementation_id } = await getRound(db, roundId);
        const pin = await readyPin(db, builtinFor(round), implementation_id);
        return { suiteHash: suite_hash ?? '', numTests: num_tests ?? 0, pin };
      }),
  };
}

/** The evidence is complete at the reveal and is signed with it, so that grading and regrading need no key. */
async function keepReveal(tx: Db, hotkey: Hotkey, roundId: number, suite: Suite, revealedAt: number): Promise<void> {
  const round: Round = await getRound(tx, roundId);
  if (round.suite_hash) return;
  const suite_hash = await putBlob(tx, roundId, writeSuite(suite));
  const { genesis_hash, netuid } = await readIdentity(tx);
  const attempts = await attemptsOf(tx, roundId);
  const { text, signature } = signEvidence(hotkey, {
    validator: hotkey.address,
    genesis_hash: genesis_hash ?? '',
    netuid: netuid ?? 0,
    round_id: roundId,
    lease_hash: round.lease_hash ?? '',
    commit_hash: round.commit_hash ?? '',
    receipt_hash: round.receipt_hash ?? '',
    suite_hash,
    excuses: Object.fromEntries(attempts.flatMap(({ uid, excuse }) => (excuse ? [[uid, excuse]] : []))),
    policy: POLICY,
  });
  await updateRound(tx, roundId, {
    suite_hash,
    num_tests: suite.tests.length,
    revealed_at: revealedAt,
    evidence: text,
    evidence_signature: signature,
    phase: 'grading',
  });
}
