// Steps 1 to 3: lease a challenge, and seat the miners that it is dealt to.
import { Context } from '@temporalio/activity';
import { seatMiners, seatsOf } from '../ledger/attempts.js';
import { putBlob } from '../ledger/blobs.js';
import { write } from '../ledger/db.js';
import { isServing, openRegistrations } from '../ledger/registrations.js';
import { getRound, leaseOf, openRound, type Round, updateRound } from '../ledger/rounds.js';
import { languageOf, type Lease, MAX_SUBMISSIONS } from '../protocol/messages.js';
import { MAX_SEARCHABLE_HOTKEYS } from '../rules/challenge-start.js';
import { sampleSize } from '../rules/rotation.js';
import { printable } from '../rules/text.js';
import { timingOf } from '../rules/timing.js';
import type { Accepted, Failure } from '../transport/service.js';
import { refreshRegistrations } from './metagraph.js';
import { builtinFor, hasConformed, type Pin, readyPin } from './pin.js';
import { end, type Ended, leasedStep, retryQuietly, type Validator } from './validator.js';

const METAGRAPH_FRESH_MS = 60_000;
/** About half a minute: enough for a grader or its Docker daemon to restart. */
const GRADER_WAIT_ATTEMPTS = 12;

export interface Leased {
  /** Made printable. */
  challengeId: string;
  quorum: number;
  serving: number[];
  sampleSize: number;
}

export interface Seated {
  uids: number[];
  /** Empty unless all fit in a search attribute. */
  hotkeys: string[];
  pin: Pin;
}

export interface LeaseActivities {
  lease(input: { roundId: number; preparedAt: number }): Promise<(Leased | Ended) & { retryAfterS?: number }>;
  seat(input: { roundId: number; sample: number[] }): Promise<Seated | Ended>;
}

const quorumOf = (lease: Lease): number => Math.max(lease.commit_min_responses, lease.commit_min_signed_responses);

export function leaseActivities(validator: Validator): LeaseActivities {
  const { db, settings, service } = validator;

  async function keep(round: Round, { value: lease, body }: Accepted<Lease>): Promise<Failure | undefined> {
    const challenge_id = printable(lease.challenge_id, 1024);
    const { expiresAt, askUntil, deadlineS } = timingOf(lease, round.opened_at, settings.SOLVE_DEADLINE_S);
    return write(db, async (tx) => {
      const seen = await tx.selectFrom('rounds').select('id').where('challenge_id', '=', challenge_id).execute();
      if (seen[0]?.id === round.id) return undefined;
      // A second deal would mean a second response set for one challenge.
      if (seen[0]) return { outcome: 'lease_malformed', reason: `round ${seen[0].id} already had this challenge` };
      await updateRound(tx, round.id, {
        challenge_id,
        problem_id: printable(lease.problem_id, 256),
        language: languageOf(lease),
        lease_hash: await putBlob(tx, round.id, body),
        expires_at: expiresAt,
        ask_until: askUntil,
        deadline_s: deadlineS,
      });
      return undefined;
    });
  }

  async function leased(round: Round): Promise<Leased> {
    const quorum = quorumOf(await leaseOf(db, round));
    const serving = (await openRegistrations(db)).filter(isServing).map(({ uid }) => uid);
    const size = Math.min(MAX_SUBMISSIONS, sampleSize(serving.length, quorum, settings.DISPATCH_SUBSET_K));
    return { challengeId: round.challenge_id ?? '', quorum, serving, sampleSize: size };
  }

  async function seatSample(round: Round, sample: number[], pin: Pin): Promise<Failure | undefined> {
    const lease = await leaseOf(db, round);
    const unsound = builtinFor(round).checkCases(lease.entrypoint, lease.public_examples);
    if (unsound) return { outcome: 'lease_malformed', reason: unsound };
    if (Date.now() >= (round.ask_until ?? 0)) return { outcome: 'lease_expired', reason: 'no time was left to deal' };

    return write(db, async (tx) => {
      if ((await getRound(tx, round.id)).dealt_at) return undefined;
      const registrations = await openRegistrations(tx);
      const serving = new Map(registrations.filter(isServing).map((miner) => [miner.uid, miner]));
      const dealt = sample.flatMap((uid) => serving.get(uid) ?? []);
      if (dealt.length < quorumOf(lease)) {
        return { outcome: 'quorum_unmet', reason: `it needs ${quorumOf(lease)} miners, and ${serving.size} serve` };
      }
      const absent = settings.SCORE_DECAY_NONRESPONDERS ? registrations.filter((miner) => !isServing(miner)) : [];
      await seatMiners(tx, round.id, dealt);
      await updateRound(tx, round.id, {
        phase: 'asking',
        dealt_at: Date.now(),
        num_dealt: dealt.length,
        absent: JSON.stringify(absent.map(({ id }) => id)),
        implementation_id: pin.implementationId,
      });
      return undefined;
    });
  }

  return {
    async lease({ roundId, preparedAt }) {
      const round = await openRound(db, roundId);
      if (round.lease_hash) return leased(round);
      if (round.outcome) return { ended: round.outcome };
      // After an outage the axons that were read for this round may be gone.
      if (Date.now() - preparedAt > METAGRAPH_FRESH_MS) await refreshRegistrations(validator);

      const reply = await service.lease(round.lease_request_id, validator.stopping);
      const failure = 'outcome' in reply ? reply : await keep(round, reply);
      const result = failure ? await end(validator, roundId, failure) : await leased(await getRound(db, roundId));
      return { ...result, retryAfterS: reply.retryAfterS };
    },

    seat: ({ roundId, sample }) =>
      leasedStep<Seated>(validator, roundId, async (round) => {
        const pin = await readyPin(db, builtinFor(round), round.implementation_id);
        if (!pin) {
          const mayCome =
            Context.current().info.attempt < GRADER_WAIT_ATTEMPTS && (await hasConformed(db, builtinFor(round)));
          if (mayCome || round.dealt_at) throw retryQuietly('no grader is ready');
          return { outcome: 'grader_unready', reason: `no conforming ${round.language} grader is ready` };
        }
        const failure = round.dealt_at ? undefined : await seatSample(round, sample, pin);
        if (failure) return failure;
        const seats = await seatsOf(db, roundId);
        const hotkeys = seats.length > MAX_SEARCHABLE_HOTKEYS ? [] : seats.map(({ hotkey }) => hotkey);
        return { uids: seats.map(({ uid }) => uid), hotkeys, pin };
      }),
  };
}
