import {
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  setCurrentDetails,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { PacingActivities } from '../activities/pacing.js';
import { challengeStart } from '../rules/challenge-start.js';
import { nextLease, PAUSED, QUORUM_MEMORY_BLOCKS, type Release, RESUME, type RoundsState } from '../rules/pacing.js';
import { POLICY } from '../rules/policy.js';
import { releaseSignal } from './progress.js';
import { attempts, step } from './steps.js';

const resumeSignal = defineSignal(RESUME);

/** Short histories replay quickly after a restart. */
const MAX_EVENTS = 300;
/** However long a wait is, upkeep runs this often. */
const UPKEEP_EVERY_MS = 60_000;

/** One for each validator: starts a `challenge` every 38 blocks, once the last has revealed or ended. */
export async function rounds(state: RoundsState): Promise<never> {
  let release: Release | undefined;
  setHandler(releaseSignal, (released) => void (release = released.roundId === awaited ? released : release));
  setHandler(resumeSignal, () => void (state.why === PAUSED && (state.nextLeaseAt = 0)));
  let awaited: number | undefined;

  async function upkeep(why: string): Promise<void> {
    setCurrentDetails(`The next lease waits for: ${why.replace(/[^\w ,:-]/g, ' ')}`);
    const chores = step<PacingActivities>('Archive, export and prune', attempts(1));
    await chores.upkeep({ nextLeaseAt: state.nextLeaseAt, why }).catch(unlessCancelled);
  }

  async function play(roundId: number, blockMs: number): Promise<void> {
    const startedAt = Date.now();
    const input = { ledgerId: state.ledgerId, roundId, rotation: state.rotation, preparedAt: startedAt };
    [awaited, release] = [roundId, undefined];
    const closed = (): void => void (awaited === roundId && (release ??= input));
    startChild('challenge', { ...challengeStart(input), parentClosePolicy: 'ABANDON', cancellationType: 'ABANDON' })
      .then((child) => child.result())
      .then(closed, closed);
    while (!(await condition(() => release !== undefined, UPKEEP_EVERY_MS)))
      await upkeep(`round ${roundId} to be revealed`);

    const { rotation, quorum }: Release = release ?? input;
    Object.assign(state, { rotation }, nextLease(startedAt + POLICY.roundIntervalBlocks * blockMs, release ?? input));
    if (quorum) state.quorum = { size: quorum, until: Date.now() + QUORUM_MEMORY_BLOCKS * blockMs };
  }

  while (workflowInfo().historyLength < MAX_EVENTS) {
    await upkeep(state.why);
    const waitMs = state.nextLeaseAt - Date.now();
    if (waitMs > 0) await condition(() => state.nextLeaseAt === 0, Math.min(waitMs, UPKEEP_EVERY_MS));
    if (waitMs > UPKEEP_EVERY_MS) continue;

    const quorum = state.quorum && state.quorum.until > Date.now() ? state.quorum.size : 1;
    const prepared = await step<PacingActivities>('Check the chain, miners and graders', attempts(Infinity)).prepare({
      quorum,
    });
    if ('roundId' in prepared) await play(prepared.roundId, prepared.blockMs);
    else Object.assign(state, { nextLeaseAt: Date.now() + Math.max(500, prepared.blockMs), why: prepared.obstacle });
  }
  return continueAsNew<typeof rounds>(state);
}

function unlessCancelled(error: unknown): void {
  if (isCancellation(error)) throw error;
}
