import { table as draw, getBorderCharacters } from 'table';
import type { Check } from '../reports/checks.js';
import { printable } from '../rules/text.js';

type Cell = string | number | null | undefined;

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Prints the value as JSON under `--json`, and as `render` words it otherwise. */
export function report<T>({ json }: { json?: boolean }, value: T, render: (value: T) => string): void {
  print(json ? JSON.stringify(value) : render(value));
}

/** Cells may hold outside text: each is made printable. */
export function table(head: string[], rows: Cell[][]): string {
  const body = rows.map((row) => row.map((cell) => printable(String(cell ?? ''), 1200)));
  const drawHorizontalLine = (line: number, last: number): boolean => line <= 1 || line === last;
  return draw([head, ...body], { border: getBorderCharacters('norc'), drawHorizontalLine }).trimEnd();
}

export function bar(fraction: number, width = 20): string {
  return '█'.repeat(Math.round(fraction * width)).padEnd(width, '·');
}

/** Aligned `name  value` lines. Empty values are left out, and the others are made printable. */
export function fields(pairs: [name: string, value: Cell][]): string {
  const given = pairs.filter(([, value]) => value || value === 0);
  const width = Math.max(...given.map(([name]) => name.length)) + 2;
  return given.map(([name, value]) => name.padEnd(width) + printable(String(value), 1200)).join('\n');
}

const MARKS = { ok: '✓', warn: '!', fail: '✗' };

export function checkList(checks: readonly Check[]): string {
  return fields(
    checks.flatMap(({ name, state, detail, advice }): [string, Cell][] => [
      [`${MARKS[state]} ${name}`, detail],
      ['', advice],
    ]),
  );
}
