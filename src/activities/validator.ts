// What the validator's activities share.
import { ApplicationFailure } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Chain } from '../chain/connect.js';
import type { Db } from '../ledger/db.js';
import { endRound, getRound, type Round } from '../ledger/rounds.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { messageOf } from '../rules/errors.js';
import type { Names } from '../rules/names.js';
import type { Outcome } from '../rules/outcomes.js';
import type { Log } from '../settings/log.js';
import type { Settings } from '../settings/schema.js';
import { type Failure, isTransient, type ProblemService } from '../transport/service.js';

export interface Validator {
  db: Db;
  dataDir: string;
  settings: Settings;
  names: Names;
  hotkey: Hotkey;
  chain: Chain;
  service: ProblemService;
  client: Client;
  log: Log;
  /** Aborts when the process stops. */
  stopping: AbortSignal;
}

/** A step's result when the round cannot go on. The reason stays in the ledger, since it may quote the service. */
export interface Ended {
  ended: Outcome;
}

type Ledger = Pick<Validator, 'db' | 'log'>;

export async function end({ db, log }: Ledger, roundId: number, { outcome, reason }: Failure): Promise<Ended> {
  const ended = await endRound(db, roundId, outcome, reason);
  log[outcome === 'paced' || outcome === 'empty' ? 'info' : 'warn']({ round: roundId, outcome: ended }, reason);
  return { ended };
}

/**
 * Runs one step between the lease and the reveal. A round that has ended stays ended, whoever runs its workflow
 * again. Any error is tried again, until the lease has expired.
 */
export async function leasedStep<T extends object>(
  validator: Validator,
  roundId: number,
  step: (round: Round) => Promise<T | Failure>,
): Promise<T | Ended> {
  const round = await getRound(validator.db, roundId);
  if (round.outcome && !round.suite_hash) return { ended: round.outcome };
  const expired = (): boolean => !round.suite_hash && Date.now() > (round.expires_at ?? Infinity);
  let result: T | Failure;
  try {
    result = await step(round);
  } catch (error) {
    if (validator.stopping.aborted || !expired()) throw error;
    result = { outcome: 'lease_expired', reason: messageOf(error) };
  }
  if (!('outcome' in result)) return result;
  if (!isTransient(result)) return end(validator, roundId, result);
  if (expired()) return end(validator, roundId, { outcome: 'lease_expired', reason: result.reason });
  validator.log.warn({ round: roundId }, `Trying the service again: ${result.reason}`);
  throw retryQuietly(result.outcome);
}

/** Asks Temporal for another attempt, for a cause that is expected and needs no second line in the log. */
export function retryQuietly(cause: string): ApplicationFailure {
  return ApplicationFailure.create({ message: cause, type: 'Waiting', category: 'BENIGN' });
}
