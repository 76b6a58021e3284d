// JSON as Python reads it. `JSON.parse` rounds big integers, forgets that `1.0` is a float and reorders keys.
import { createScanner } from 'jsonc-parser';

/** JSON text that is carried, and written, exactly as it came. */
export class RawJson {
  constructor(readonly text: string) {}
}

/** Integers are `bigint` and floats are `number`. A repeated key keeps its first place and its last value. */
export type ExactValue = null | boolean | string | bigint | number | RawJson | ExactValue[] | Map<string, ExactValue>;

/** Names a position and a cause, and never quotes the text, which may be a hidden case. */
export class JsonError extends Error {
  override name = 'JsonError';
}

export interface ParseOptions {
  maxDepth?: number;
  maxIntegerDigits?: number;
  refuseLoneSurrogates?: boolean;
  /** Picks the object members to return as `RawJson`. The outermost object's members are at depth 1. */
  keepRaw?: (key: string, depth: number) => boolean;
}

// jsonc-parser declares its token kinds as a const enum, which has no value at run time.
const Token = {
  openBrace: 1,
  closeBrace: 2,
  openBracket: 3,
  closeBracket: 4,
  comma: 5,
  colon: 6,
  null: 7,
  true: 8,
  false: 9,
  string: 10,
  number: 11,
  lineBreak: 14,
  space: 15,
  end: 17,
} as const;

interface Open {
  container: ExactValue[] | Map<string, ExactValue>;
  key: string;
  start: number;
}

/** Parses without recursion, so no nesting can overflow the stack. */
export function parseExact(text: string, options: ParseOptions = {}): ExactValue {
  const { maxDepth = Infinity, maxIntegerDigits = Infinity, refuseLoneSurrogates = false, keepRaw } = options;
  const scanner = createScanner(text, false);
  const open: Open[] = [];
  let token: number;

  const fail = (cause: string): never => {
    throw new JsonError(`${cause} at character ${scanner.getTokenOffset() + 1}`);
  };
  const advance = (): number => {
    do token = scanner.scan();
    while (token === Token.space || token === Token.lineBreak);
    if (scanner.getTokenError()) fail('malformed string or number');
    return token;
  };
  const string = (): string => {
    const value = scanner.getTokenValue();
    return refuseLoneSurrogates && !value.isWellFormed() ? fail('lone surrogate') : value;
  };
  const key = (): string => {
    const name = token === Token.string ? string() : fail('expected a key');
    if (advance() !== Token.colon) fail('expected a colon');
    advance();
    return name;
  };
  const scalar = (): ExactValue => {
    if (token === Token.string) return string();
    if (token === Token.null) return null;
    if (token === Token.true || token === Token.false) return token === Token.true;
    const literal = scanner.getTokenValue();
    if (token === Token.number) {
      if (/[.eE]/.test(literal)) return Number(literal);
      const digits = literal.length - (literal.startsWith('-') ? 1 : 0);
      return digits > maxIntegerDigits ? fail(`integer of over ${maxIntegerDigits} digits`) : BigInt(literal);
    }
    if (literal === 'NaN' || literal === 'Infinity') return Number(literal);
    if (text.startsWith('-Infinity', scanner.getTokenOffset()) && advance() && scanner.getTokenValue() === 'Infinity') {
      return -Infinity;
    }
    return fail(token === Token.end ? 'unexpected end' : 'expected a value');
  };
  const closes = (container: Open['container']): boolean =>
    token === (Array.isArray(container) ? Token.closeBracket : Token.closeBrace);

  token = advance();
  for (;;) {
    let start = scanner.getTokenOffset();
    let value: ExactValue;
    if (token === Token.openBracket || token === Token.openBrace) {
      if (open.length >= maxDepth) fail(`nesting of over ${maxDepth} levels`);
      const container = token === Token.openBracket ? [] : new Map<string, ExactValue>();
      advance();
      if (!closes(container)) {
        open.push({ container, key: Array.isArray(container) ? '' : key(), start });
        continue;
      }
      value = container;
    } else {
      value = scalar();
    }
    // A finished value joins its parent, which that may finish in turn.
    for (;;) {
      const parent = open.at(-1);
      if (!parent) return advance() === Token.end ? value : fail('text after the value');
      if (Array.isArray(parent.container)) parent.container.push(value);
      else if (!keepRaw?.(parent.key, open.length)) parent.container.set(parent.key, value);
      else parent.container.set(parent.key, new RawJson(text.slice(start, scanner.getPosition())));
      if (advance() === Token.comma) {
        advance();
        if (!Array.isArray(parent.container)) parent.key = key();
        break;
      }
      if (!closes(parent.container)) fail('expected a comma or a closing bracket');
      ({ container: value, start } = parent);
      open.pop();
    }
  }
}

/** Compact JSON of plain data, with each `RawJson` written as it is and `undefined` members left out. */
export function writeJson(value: unknown): string {
  if (value instanceof RawJson) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeJson).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${writeJson(member)}`).join(',')}}`;
}

/** A number that Python reads as a float even when it is whole: `300.0`. */
export function float(value: number): RawJson {
  const text = String(value);
  return new RawJson(/[.e]/.test(text) ? text : `${text}.0`);
}
