// What the pages are made of. Every value that goes through `html` is escaped, and nothing bypasses it.
import { html } from 'hono/html';
import { shortKey } from '../format.js';

export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | null | undefined;

/** A class of the style sheet that sets a colour. */
export type Tone = 'ok' | 'warn' | 'fail' | 'idle' | 'empty' | 'accent';

export interface Frame {
  title: string;
  /** Which validator this is. */
  subtitle: string;
  temporalUrl: string | undefined;
  /** Reloads itself. */
  live: boolean;
}

export function page({ title, subtitle, temporalUrl, live }: Frame, content: Content[]): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        ${live && html`<meta http-equiv="refresh" content="15" />`}
        <title>${title} · Assay</title>
        <link rel="stylesheet" href="/style.css" />
        <link rel="icon" href="data:," />
      </head>
      <body>
        <header>
          <a href="/">Assay</a><span class="soft">${subtitle}</span>
          <nav>
            ${temporalUrl && html`<a href="${temporalUrl}">Temporal</a>`}
            <a href="/metrics">Metrics</a><a href="/healthz">Health</a>
          </nav>
        </header>
        <main>${content}</main>
      </body>
    </html>`;
}

export const card = (title: string, ...content: Content[]): Html =>
  html`<section>
    <h2>${title}</h2>
    ${content}
  </section>`;

export const columns = (...cards: Html[]): Html => html`<div class="columns">${cards}</div>`;

export const dot = (tone: string, label: Content): Html => html`<span class="dot ${tone}">${label}</span>`;

export const hotkey = (address: string): Html => html`<code title="${address}">${shortKey(address)}</code>`;

/** Text of any length, which takes the room that a table has left. */
export const prose = (text: string | null): Html => html`<span class="prose soft" title="${text}">${text}</span>`;

export const roundLink = (id: number): Html => html`<a href="/rounds/${id}">#${id}</a>`;

export function tiles(facts: [label: string, value: Content, note: Content][]): Html {
  const tile = ([label, value, note]: (typeof facts)[number]): Html =>
    html`<div>
      <dt>${label}</dt>
      <dd>${value}<small>${note}</small></dd>
    </div>`;
  return html`<dl class="tiles">${facts.map(tile)}</dl>`;
}

export function table(head: string[], rows: Content[][], whenEmpty: string): Html {
  if (rows.length === 0) return html`<p class="soft">${whenEmpty}</p>`;
  // prettier-ignore
  return html`<table>
    <thead><tr>${head.map((name) => html`<th>${name}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
  </table>`;
}
