import { html } from 'hono/html';
import type { Db } from '../../ledger/db.js';
import { latestRounds, latestScoredRounds } from '../../ledger/rounds.js';
import { readStandings, type Standing } from '../../ledger/scores.js';
import type { Check } from '../checks.js';
import { duration, percent, plural, relative } from '../format.js';
import { type RoundRow, roundRow } from '../rounds.js';
import { bestFirst } from '../scores.js';
import type { Status } from '../status.js';
import { bars, ceiling, meter, strip } from './charts.js';
import { card, columns, type Content, dot, hotkey, type Html, prose, roundLink, table, tiles } from './parts.js';
import { outcomeDot } from './round.js';

const ROUNDS_CHARTED = 100;
const ROWS_LISTED = 6;
const OBSERVATIONS_DRAWN = 60;

export async function overviewPage(db: Db, status: Status): Promise<Content[]> {
  const standings = bestFirst(await readStandings(db));
  const scored = (await latestScoredRounds(db, ROUNDS_CHARTED)).map(roundRow).reverse();
  const passRates = scored.map((r) => ({ round: r.id, value: (r.num_passed ?? 0) / (r.num_dealt ?? 1) }));
  const gradingMs = scored.map((r) => ({ round: r.id, value: r.timings.grade_ms ?? 0 }));
  const latest = (await latestRounds(db, ROWS_LISTED)).map(roundRow);
  return [
    health(status),
    headlines(status, standings),
    columns(
      card(
        'Pass rate',
        bars(passRates, 'ok', 1, (rate) => percent(rate, 0)),
      ),
      card('Grading time, reveal to scores', bars(gradingMs, 'accent', ceiling(gradingMs), duration)),
    ),
    columns(card('Latest rounds', roundTable(latest, status.now)), card('Weight submissions', submissionTable(status))),
    card('Leaderboard', leaderboard(standings)),
  ];
}

function health({ healthy, checks, phase }: Status): Html {
  const item = ({ name, state, detail, advice }: Check): Html =>
    html`<li>
      <b>${dot(state, state === 'ok' ? name : `${name} (${state})`)}</b><small>${detail}</small>
      ${advice && html`<small>${advice}</small>`}
    </li>`;
  return html`<section>
    <div class="title">
      <h1>${dot(healthy ? 'ok' : 'fail', healthy ? 'Healthy' : 'Unhealthy')}</h1>
      <span class="soft">${phase}</span>
    </div>
    <ul class="checks">
      ${checks.map(item)}
    </ul>
  </section>`;
}

function headlines({ now, last_scored: last, next_lease: next, weights }: Status, standings: Standing[]): Html {
  const serving = standings.filter(({ endpoint }) => endpoint !== null).length;
  const scoring = standings.filter(({ score }) => score > 0).length;
  return tiles([
    last
      ? ['Last scored', relative(last.ended_at ?? now, now), html`round ${roundLink(last.id)}, ${last.reason}`]
      : ['Last scored', '–', 'no round yet'],
    ['Next lease', next ? relative(Math.max(next.at, now), now) : '–', next?.why],
    weights.age_blocks === null
      ? ['Weight age on chain', '–', 'not read yet']
      : ['Weight age on chain', plural(weights.age_blocks, 'block'), `set every ${weights.interval_blocks}`],
    ['Miners serving', serving, `of ${standings.length} registered; ${scoring} have a score`],
  ]);
}

function roundTable(rounds: RoundRow[], now: number): Html {
  return table(
    ['round', 'opened', 'outcome', 'reason'],
    rounds.map((round) => [
      roundLink(round.id),
      relative(round.opened_at, now),
      outcomeDot(round),
      prose(round.reason),
    ]),
    'No round yet.',
  );
}

const SUBMISSION_TONES = {
  signed: 'accent',
  committed: 'accent',
  applied: 'ok',
  superseded: 'idle',
  unapplied: 'fail',
  failed: 'fail',
};

function submissionTable({ weights, now }: Status): Html {
  const rows = weights.submissions.map(({ created_at, status, included_block, miners, reason }) => [
    relative(created_at, now),
    dot(SUBMISSION_TONES[status], status),
    included_block,
    prose(reason ?? plural(miners, 'miner')),
  ]);
  return table(
    ['sent', 'status', 'block', 'detail'],
    rows,
    `None yet${weights.skipped ? `: ${weights.skipped}` : ''}.`,
  );
}

function leaderboard(standings: Standing[]): Html {
  const history = ({ window }: Standing): Html => {
    const recent = window.slice(-OBSERVATIONS_DRAWN);
    const tones = recent.map(({ payment, reason }) =>
      payment > 0 ? 'ok' : reason === 'not_serving' ? 'idle' : 'fail',
    );
    const label = `${tones.filter((tone) => tone === 'ok').length} of the last ${tones.length} paid`;
    return strip([...Array<string>(OBSERVATIONS_DRAWN - tones.length).fill('empty'), ...tones], label, 7);
  };
  const rows = standings.map((standing) => [
    standing.uid,
    hotkey(standing.hotkey),
    html`${standing.score.toFixed(4)} ${meter(standing.score)}`,
    percent(standing.weight, 2),
    standing.window.length,
    history(standing),
  ]);
  return html`${table(['uid', 'hotkey', 'score', 'weight', 'observations', 'history, newest last'], rows, 'No miners yet.')}
    <p class="legend soft">${dot('ok', 'paid')}${dot('fail', 'zero')}${dot('idle', 'not serving')}</p>`;
}
