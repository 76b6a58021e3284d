// How a `challenge` workflow is started, and how it is found again in Temporal.
import { names } from './names.js';

export interface ChallengeInput {
  ledgerId: string;
  roundId: number;
  rotation: number[];
  /** When the metagraph was read for this round. */
  preparedAt: number;
}

export const SEARCH_ATTRIBUTES = {
  round: { name: 'AssayRound', type: 'INT' },
  challenge: { name: 'AssayChallenge', type: 'KEYWORD' },
  phase: { name: 'AssayPhase', type: 'KEYWORD' },
  outcome: { name: 'AssayOutcome', type: 'KEYWORD' },
  miners: { name: 'AssayMiners', type: 'KEYWORD_LIST' },
} as const;

/** A search attribute holds 2 KiB. */
export const MAX_SEARCHABLE_HOTKEYS = 36;

/** A task held by a killed worker is handed out again after this. */
export const WORKFLOW_TASK_TIMEOUT_MS = 5000;

interface ChallengeStart {
  workflowId: string;
  taskQueue: string;
  args: [ChallengeInput];
  staticSummary: string;
  workflowTaskTimeout: number;
  workflowExecutionTimeout: number;
}

export function challengeStart(input: ChallengeInput): ChallengeStart {
  const { challenge, validatorQueue } = names(input.ledgerId);
  return {
    workflowId: challenge(input.roundId),
    taskQueue: validatorQueue,
    args: [input],
    staticSummary: `Round ${input.roundId}: lease, deal, ask, commit, reveal, grade, score`,
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
    // Slow programs on 1,000 cases can rightly take hours. A run that is stuck is replaced by one that goes on from the ledger.
    workflowExecutionTimeout: 24 * 3_600_000,
  };
}
