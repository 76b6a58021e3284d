// What a round shows in the Temporal UI, and what it tells the `rounds` workflow.
import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import {
  defineSignal,
  getExternalWorkflowHandle,
  setCurrentDetails,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import type { Scored } from '../activities/score.js';
import { type ChallengeInput, SEARCH_ATTRIBUTES } from '../rules/challenge-start.js';
import { names } from '../rules/names.js';
import { type Outcome, OUTCOMES, type Phase } from '../rules/outcomes.js';
import type { Release } from '../rules/pacing.js';

export const releaseSignal = defineSignal<[Release]>('release');

/** The UI shows 20 KB of details. */
const MAX_DETAIL_LINES = 200;

type Searchable = Partial<Record<keyof typeof SEARCH_ATTRIBUTES, string | number | string[]>>;

export interface ChallengeResult extends Partial<Scored> {
  round: number;
  outcome: Outcome;
  summary: string;
}

export class Progress {
  /** Filled in as the round goes. */
  readonly forNextRound: Release;
  #released: Promise<unknown> | undefined;

  constructor(private readonly input: ChallengeInput) {
    this.forNextRound = { roundId: input.roundId, rotation: input.rotation };
  }

  enter(phase: Phase, searchable: Searchable = {}): void {
    setCurrentDetails(`Round ${this.input.roundId}: **${phase}**`);
    const pairs = Object.entries({ ...searchable, phase }).map(([key, value]) => {
      const { name, type } = SEARCH_ATTRIBUTES[key as keyof Searchable];
      return { key: defineSearchAttributeKey(name, type), value } as SearchAttributeUpdatePair;
    });
    upsertSearchAttributes(pairs);
  }

  /** Lets the next lease go ahead. It does no harm if no one is listening. */
  release(): Promise<unknown> {
    const rounds = getExternalWorkflowHandle(names(this.input.ledgerId).rounds);
    return (this.#released ??= rounds.signal(releaseSignal, this.forNextRound).catch(() => {}));
  }

  /** The result repeats the details, which can be read only while a worker runs. They hold no outside text. */
  finish(outcome: Outcome, scored?: Scored): ChallengeResult {
    const result = { round: this.input.roundId, outcome, summary: OUTCOMES[outcome], ...scored };
    this.enter('ended', { outcome });
    const table = scored ? ['```', ...scored.verdicts.slice(0, MAX_DETAIL_LINES), '```'] : [];
    setCurrentDetails([`Round ${result.round}: **${outcome}**, ${result.summary}`, ...table].join('\n'));
    return result;
  }
}
