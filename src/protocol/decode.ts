import type { z } from 'zod';
import { messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import { type ExactValue, JsonError, parseExact, type ParseOptions } from './exact-json.js';

export type Decoded<T> = { ok: true; value: T } | { ok: false; problem: string };

const WIRE_LIMITS: ParseOptions = { maxDepth: 200, maxIntegerDigits: 4300, refuseLoneSurrogates: true };
const CASE_MEMBERS = new Set(['args', 'kwargs', 'expected']);
/** A message holds a list, the list holds cases, and a case holds the members. */
const CASE_DEPTH = 3;

const isCaseMember = (key: string, depth: number): boolean => depth === CASE_DEPTH && CASE_MEMBERS.has(key);

// The mark is kept so that the parser refuses it: signed bytes are never normalised.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Reads a message body under the wire's rules. A problem names the field, and never quotes a value. */
export function decodeMessage<S extends z.ZodType>(schema: S, body: Uint8Array): Decoded<z.output<S>> {
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    return { ok: false, problem: 'not UTF-8' };
  }
  return decodeText(schema, text, WIRE_LIMITS);
}

/** Reads a JSON document whose cases keep their original text. */
export function decodeText<S extends z.ZodType>(
  schema: S,
  text: string,
  limits: ParseOptions,
  keepRaw = isCaseMember,
): Decoded<z.output<S>> {
  let document: ExactValue;
  try {
    document = parseExact(text, { ...limits, keepRaw });
  } catch (error) {
    if (error instanceof JsonError) return { ok: false, problem: `not JSON: ${error.message}` };
    throw error;
  }
  return check(schema, plain(document));
}

/** Reads a file as an editor may have saved it, where no number needs to be exact. */
export function decodeFile<S extends z.ZodType>(schema: S, bytes: Uint8Array): Decoded<z.output<S>> {
  let document: unknown;
  try {
    document = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    return { ok: false, problem: `it is not JSON in UTF-8 (${printable(messageOf(error))})` };
  }
  return check(schema, document);
}

function check<S extends z.ZodType>(schema: S, document: unknown): Decoded<z.output<S>> {
  const parsed = schema.safeParse(document);
  if (parsed.success) return { ok: true, value: parsed.data };
  const [issue] = parsed.error.issues;
  return { ok: false, problem: printable([issue?.path.join('.'), issue?.message].filter(Boolean).join(': ')) };
}

function plain(value: ExactValue): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (Array.isArray(value)) return value.map(plain);
  return value instanceof Map ? Object.fromEntries([...value].map(([key, member]) => [key, plain(member)])) : value;
}
