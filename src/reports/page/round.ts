import { html } from 'hono/html';
import { duration, timestamp } from '../format.js';
import { legendOf, REASONS, spaced, statusesOf } from '../reasons.js';
import { gradersOf, type MinerRow, type RoundReport, type RoundRow, STEPS, verdictOf } from '../rounds.js';
import { strip } from './charts.js';
import { card, type Content, dot, hotkey, type Html, table, tiles } from './parts.js';

const GRID_WIDTH = 480;

export function outcomeDot({ outcome, phase }: RoundRow): Html {
  if (!outcome) return dot('accent', `${phase}…`);
  return dot(
    outcome === 'scored' ? 'ok' : outcome === 'paced' || outcome === 'empty' ? 'idle' : 'fail',
    spaced(outcome),
  );
}

export function roundPage(round: RoundReport, workflowUrl: string | undefined): Content[] {
  const { timings, miners } = round;
  const about = [
    round.problem_id && `problem ${round.problem_id} (${round.language})`,
    round.challenge_id && `challenge ${round.challenge_id}`,
    round.implementation_id && `graded by ${gradersOf(round)}`,
    (round.grading ?? 1) > 1 && `grading ${round.grading}`,
    `opened ${timestamp(round.opened_at)}`,
  ];
  const numTests = round.num_tests ?? 0;
  const legend = legendOf(miners).map((status) => dot(status, spaced(status)));
  return [
    html`<section>
      <div class="title">
        <h1>Round ${round.id}</h1>
        ${outcomeDot(round)}<span>${round.reason}</span>
        <nav>${workflowUrl && html`<a href="${workflowUrl}">Open in Temporal</a>`}</nav>
      </div>
      <p class="soft">${about.filter(Boolean).join(' · ')}</p>
      ${round.revoked && html`<p>${dot('fail', `Revoked, and in no score until regraded: ${round.revoked}`)}</p>`}
    </section>`,
    tiles(STEPS.map((step) => [step, duration(timings[`${step}_ms`]) || '–', null])),
    card(
      'Miners by case',
      table(
        ['uid', 'hotkey', 'latency', 'verdict', 'passed / run', 'payment', `${round.num_tests ?? 'hidden'} cases`],
        miners.map((miner) => minerCells(miner, numTests)),
        'No miner was dealt this round.',
      ),
      legend.length > 0 ? html`<p class="legend soft">${legend}${dot('empty', 'not run')}</p>` : null,
    ),
  ];
}

function minerCells(miner: MinerRow, numTests: number): Content[] {
  const verdict = spaced(verdictOf(miner));
  const code = miner.excuse ?? miner.reason;
  const tones = [...statusesOf(miner.marks), ...Array<string>(Math.max(0, numTests - miner.num_run)).fill('empty')];
  return [
    miner.uid,
    hotkey(miner.hotkey),
    duration(miner.latency_ms),
    html`<span title="${code && REASONS[code]}">${verdict}</span>`,
    miner.result && `${miner.num_passed} / ${miner.num_run}`,
    miner.payment?.toFixed(4),
    strip(tones, verdict, Math.max(1, Math.min(15, Math.floor(GRID_WIDTH / numTests)))),
  ];
}
