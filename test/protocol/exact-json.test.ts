import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type ExactValue, JsonError, parseExact } from '../../src/protocol/exact-json.js';
import { valuesEqual } from '../../src/verifiers/builtin/values-equal.js';
import { describeWith } from '../support/parts.js';
import { askPython, hostPython } from '../support/python.js';
import { vectors } from '../support/vectors.js';

const equal = (a: string, b: string) => valuesEqual(parseExact(a), parseExact(b));

test("the comparison equals the reference's on every vector", () => {
  expect(vectors.values_equal.filter((v: any) => equal(v.a, v.b) !== v.equal)).toEqual([]);
});

test('no nesting overflows the parser or the comparison', () => {
  const nested = (core: string) => '['.repeat(200_000) + core + ']'.repeat(200_000);
  expect([equal(nested('1'), nested('1.0')), equal(nested('1'), nested('2'))]).toEqual([true, false]);
  expect(() => parseExact(nested('1'), { maxDepth: 200 })).toThrow('nesting of over 200 levels');
});

const key = fc.constantFrom('"a"', '"1"', '"0"', '"__proto__"', '"\\u0061"', '"\\ud800"');
const scalar = fc.oneof(
  fc.constantFrom(
    'null',
    'true',
    'false',
    '0',
    '-0',
    '1',
    '1.0',
    '1e0',
    '1.0000005',
    '1000001',
    '1000000.0',
    '1e400',
    '-Infinity',
    'NaN',
    '9007199254740993',
    '9007199254740992',
    `1${'0'.repeat(400)}`,
    '"\\ud83d\\ude00"',
    '"😀"',
    '"\\udc00"',
  ),
  fc.bigInt().map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((n) => n.toExponential()),
  fc.string({ unit: 'binary', maxLength: 4 }).map((text) => JSON.stringify(text)),
);
const { json } = fc.letrec<{ json: string }>((tie) => ({
  json: fc.oneof(
    { depthSize: 'small' },
    scalar,
    fc.array(tie('json'), { maxLength: 3 }).map((items) => `[${items.join(' ,\n')}]`),
    fc
      .array(fc.tuple(key, tie('json')), { maxLength: 4 })
      .map((members) => `{${members.map((member) => member.join(':')).join()}}`),
  ),
}));

/** A form that keeps every distinction, and that Python can build too. */
function shape(value: ExactValue): unknown {
  if (typeof value === 'bigint') return `int ${value}`;
  if (typeof value === 'number')
    return Number.isNaN(value) ? 'nan' : Buffer.from(Float64Array.of(value).buffer).toString('hex');
  if (value instanceof Map) return { members: [...value].map(([name, member]) => [name, shape(member)]) };
  return Array.isArray(value) ? value.map(shape) : { value };
}

describeWith('Python on PATH', hostPython, 'against CPython', () => {
  test('the same texts are read, and read alike, damaged ones included', async () => {
    const damaged = fc
      .tuple(json, fc.nat(), fc.constantFrom('', ',', '"', '\\', '0', '.', '-', ']', '\f', '\u00a0', '/**/', '\t'))
      .map(([text, n, put]) => {
        const characters = [...text];
        return characters.toSpliced(n % characters.length, n % 2, put).join('');
      });
    const texts = fc.sample(fc.oneof(json, damaged), 4000);
    const theirs = await askPython(
      hostPython!,
      `import struct
def shape(v):
    if type(v) is int: return f"int {v}"
    if type(v) is float: return "nan" if v != v else struct.pack("<d", v).hex()
    if type(v) is dict: return {"members": [[k, shape(m)] for k, m in v.items()]}
    return [shape(item) for item in v] if type(v) is list else {"value": v}
def read(text):
    try: return shape(json.loads(text))
    except ValueError: return "refused"
answer = [read(text) for text in given]`,
      texts,
    );
    const read = (text: string) => {
      try {
        return shape(parseExact(text));
      } catch (error) {
        return error instanceof JsonError ? 'refused' : error;
      }
    };
    expect(texts.map((text) => [text, read(text)])).toEqual(texts.map((text, n) => [text, theirs[n]]));
  });

  test('the same pairs are equal', async () => {
    const pairs = fc.sample(
      fc.oneof(
        fc.tuple(scalar, scalar),
        fc.tuple(json, json),
        json.map((text) => [text, text.replace(/\b1\b/, '1.0').replace('true', '1')]),
      ),
      4000,
    );
    const valid = pairs.filter(([, b]) => !/1\.0\.|e[+-]1\.0/.test(b!));
    const theirs = await askPython(
      hostPython!,
      `import math
def same(a, b):
    kinds = {type(a), type(b)}
    if float in kinds and kinds <= {int, float}:
        try: return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6)
        except OverflowError: return False
    if len(kinds) > 1: return False
    if kinds == {list}: return len(a) == len(b) and all(map(same, a, b))
    if kinds == {dict}: return a.keys() == b.keys() and all(same(a[k], b[k]) for k in a)
    return a == b
answer = [same(json.loads(a), json.loads(b)) for a, b in given]`,
      valid,
    );
    expect(new Set(theirs)).toEqual(new Set([true, false]));
    expect(valid.filter(([a, b], n) => equal(a!, b!) !== theirs[n])).toEqual([]);
  });
});
