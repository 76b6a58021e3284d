// Drawings as inline SVG. They use attributes and classes only, since the page's policy forbids inline styles.
import { html } from 'hono/html';
import type { Html, Tone } from './parts.js';

/** A row of cells, each in its tone. Neighbours of one tone are one dashed line, so that a large grid stays small. */
export function strip(tones: readonly string[], label: string, pitch: number): Html {
  const lines = new Map<string, string>();
  for (let start = 0, end = 0; start < tones.length; start = end) {
    const tone = tones[start] ?? '';
    while (tones[end] === tone) end++;
    lines.set(tone, `${lines.get(tone) ?? ''}M${start * pitch} 7H${end * pitch}`);
  }
  const gap = Math.min(2, Math.floor(pitch / 3));
  // prettier-ignore
  return html`<svg class="strip" role="img" aria-label="${label}" width="${tones.length * pitch}" height="14"
    stroke-width="13" stroke-dasharray="${pitch - gap} ${gap}"
    >${[...lines].map(([tone, line]) => html`<path class="${tone}" d="${line}" />`)}</svg>`;
}

export function meter(fraction: number): Html {
  // prettier-ignore
  return html`<svg class="strip" aria-hidden="true" width="120" height="14" stroke-width="6"
    ><path class="empty" d="M0 7H120" /><path class="accent" d="M0 7H${(120 * Math.min(1, fraction)).toFixed(1)}" /></svg>`;
}

export interface Point {
  round: number;
  value: number;
}

const [LEFT, RIGHT, TOP, BOTTOM] = [50, 530, 8, 108];

/** One bar for each round, oldest first, on a scale from 0 to `max`. Each bar links to its round. */
export function bars(points: readonly Point[], tone: Tone, max: number, word: (value: number) => string): Html {
  if (points.length === 0) return html`<p class="soft">No round has been scored yet.</p>`;
  const pitch = (RIGHT - LEFT) / Math.max(points.length, 20);
  const yOf = (value: number): number => BOTTOM - ((BOTTOM - TOP) * value) / max;
  const bar = ({ round, value }: Point, index: number): Html => {
    const y = Math.min(yOf(value), BOTTOM - 1);
    const [x, width] = [LEFT + index * pitch, 0.72 * pitch].map((n) => n.toFixed(1));
    // prettier-ignore
    return html`<a href="/rounds/${round}"><title>Round ${round}: ${word(value)}</title
      ><rect x="${x}" y="${y.toFixed(1)}" width="${width}" height="${(BOTTOM - y).toFixed(1)}" rx="1" /></a>`;
  };
  const rule = (value: number): Html =>
    html`<line x1="${LEFT}" x2="${RIGHT}" y1="${yOf(value)}" y2="${yOf(value)}" />
      <text x="${LEFT - 8}" y="${yOf(value) + 4}" text-anchor="end">${word(value)}</text>`;
  return html`<svg class="chart ${tone}" viewBox="0 0 ${RIGHT} ${BOTTOM + 18}">
    ${[0, max / 2, max].map(rule)} ${points.map(bar)}
    <text x="${LEFT}" y="${BOTTOM + 16}">rounds ${points[0]?.round} to ${points.at(-1)?.round}</text>
  </svg>`;
}

/** The least of 1, 2, 4 or 10 times a power of ten that holds every value. */
export function ceiling(points: readonly Point[]): number {
  const max = Math.max(2, ...points.map(({ value }) => value));
  const power = 10 ** Math.floor(Math.log10(max));
  return power * ([1, 2, 4].find((step) => step * power >= max) ?? 10);
}
