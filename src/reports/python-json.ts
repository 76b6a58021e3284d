// JSON as Python's `json.dumps` writes it, which is the dataset's format.
import { parseExact, RawJson } from '../protocol/exact-json.js';

/** A `bigint` is an integer and a `number` is a float. `pretty` sorts keys and indents by two spaces. */
export function dumps(value: unknown, { pretty = false } = {}): string {
  const render = (member: unknown, margin: string): string => {
    if (member instanceof RawJson) return render(parseExact(member.text), margin);
    if (typeof member === 'bigint') return String(member);
    if (typeof member === 'number') return reprFloat(member);
    if (typeof member !== 'object' || member === null) return JSON.stringify(member);

    const inner = `${margin}  `;
    const join = (items: string[]): string =>
      pretty && items.length > 0 ? `\n${inner}${items.join(`,\n${inner}`)}\n${margin}` : items.join(', ');
    if (Array.isArray(member)) return `[${join(member.map((item) => render(item, inner)))}]`;
    const entries: [string, unknown][] = member instanceof Map ? [...member] : Object.entries(member);
    // UTF-8 bytes sort by code point, as Python's strings do.
    if (pretty) entries.sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    return `{${join(entries.map(([key, item]) => `${JSON.stringify(key)}: ${render(item, inner)}`))}}`;
  };
  return render(value, '');
}

function reprFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  if (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e16) return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  return Number.isInteger(value) ? `${value}.0` : String(value);
}
