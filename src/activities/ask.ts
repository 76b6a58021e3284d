// Step 4: ask every seated miner at once, and store each exact response as it arrives.
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { attemptsOf, markFirstSent, type NewAttempt, type Seat, seatsOf, storeAttempt } from '../ledger/attempts.js';
import { leaseOf, type Round } from '../ledger/rounds.js';
import { requestId } from '../protocol/hash.js';
import { taskBodies } from '../protocol/requests.js';
import type { Excuse, Fault } from '../rules/outcomes.js';
import { allowanceAt } from '../rules/timing.js';
import { callMiner, type Exchange, PAST_DEADLINE } from '../transport/miner.js';
import { OutageWatch, reachOf } from './outage.js';
import { type Ended, leasedStep, type Validator } from './validator.js';

/** What our being offline can cause. A reply that is held up until we are back arrives stale. */
const OUTAGE_FAULTS: Fault[] = ['send_timeout', 'deadline', 'connection', 'clock_skew'];

export interface Asked {
  /** The uids whose responses were accepted. */
  answered: number[];
  /** How many of the rest failed in each way. */
  faults: Partial<Record<Fault, number>>;
}

export interface AskActivities {
  askMiners(roundId: number): Promise<Asked | Ended>;
}

export function askActivities(validator: Validator): AskActivities {
  // A fan-out belongs to the process, not to one attempt: when Temporal restarts, the next attempt joins the calls
  // that are still open instead of asking again.
  const running = new Map<number, Promise<void>>();
  setMaxListeners(0, validator.stopping);
  return {
    askMiners: (roundId) =>
      leasedStep<Asked>(validator, roundId, async (round) => {
        if (!running.has(roundId))
          running.set(
            roundId,
            fanOut(validator, round).finally(() => running.delete(roundId)),
          );
        await running.get(roundId);
        const asked: Asked = { answered: [], faults: {} };
        for (const { uid, fault } of await attemptsOf(validator.db, roundId)) {
          if (fault) asked.faults[fault] = (asked.faults[fault] ?? 0) + 1;
          else asked.answered.push(uid);
        }
        return asked;
      }),
  };
}

async function fanOut(validator: Validator, round: Round): Promise<void> {
  const { db, settings, stopping } = validator;
  const stored = new Set((await attemptsOf(db, round.id)).map(({ uid }) => uid));
  const waiting = (await seatsOf(db, round.id)).filter(({ uid }) => !stored.has(uid));
  if (waiting.length === 0) return;
  const lease = await leaseOf(db, round);
  const timing = { askUntil: round.ask_until ?? 0, deadlineS: round.deadline_s ?? 0 };
  const fullTask = taskBodies(lease, timing.deadlineS);
  const sendSlots = pLimit(settings.VALIDATOR_SEND_CONCURRENCY);
  await markFirstSent(db, round.id, Date.now());
  const outages = new OutageWatch(reachOf(validator));

  async function ask(seat: Seat): Promise<NewAttempt> {
    const freeSlot = await new Promise<() => void>((taken) => void sendSlots(() => new Promise<void>(taken)));
    try {
      const { deadlineS, limitMs, short } = allowanceAt(timing, Date.now());
      if (deadlineS <= 0) return { latencyMs: 0, answer: PAST_DEADLINE, excuse: 'short_deadline' };
      // The miner may have kept its work from before a crash, so that time counts too.
      const beforeMs = seat.first_sent_at === null ? 0 : Math.max(0, Date.now() - seat.first_sent_at);
      const id = requestId(lease.challenge_id, seat.uid, seat.hotkey);
      const sentAt = performance.now();
      const exchange = await callMiner({
        from: validator.hotkey,
        endpoint: seat.endpoint,
        hotkey: seat.hotkey,
        requestId: id,
        body: (short ? taskBodies(lease, deadlineS) : fullTask)(id),
        limitMs,
        maxBytes: settings.MINER_MAX_RESPONSE_BYTES,
        onSent: freeSlot,
        signal: stopping,
      }).finally(freeSlot);
      const excuse = short ? 'short_deadline' : await excuseFor(exchange, sentAt, outages);
      return { latencyMs: beforeMs + exchange.latencyMs, answer: exchange.answer, excuse };
    } finally {
      freeSlot();
    }
  }

  // All calls end before a failure is reported, so that the next attempt never overlaps them.
  const results = await Promise.allSettled(waiting.map(async (seat) => storeAttempt(db, seat, await ask(seat))));
  outages.close();
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function excuseFor(exchange: Exchange, sentAt: number, outages: OutageWatch): Promise<Excuse | undefined> {
  if (!('fault' in exchange.answer)) return undefined;
  if (exchange.outOfResources) return 'local_resources';
  if (outages.stalledSince(sentAt)) return 'our_outage';
  return OUTAGE_FAULTS.includes(exchange.answer.fault) && (await outages.offlineSince(sentAt))
    ? 'our_outage'
    : undefined;
}
