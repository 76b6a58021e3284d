import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decodeMessage } from '../../src/protocol/decode.js';
import { Lease } from '../../src/protocol/messages.js';
import { readProblems } from '../../src/protocol/problems-file.js';
import { commitBody, feedbackBody, taskBodies } from '../../src/protocol/requests.js';
import { scratchDir } from '../support/parts.js';

const leaseText = (more = '') => `{"challenge_id":"c1","problem_id":"secret","statement":"é","entrypoint":"f"${more}}`;
const decode = (text: string | Buffer) => decodeMessage(Lease, Buffer.from(text)) as any;

test.each([
  ['an unknown field', leaseText(',"extra":1'), 'extra'],
  ['a byte-order mark', `\ufeff${leaseText()}`, 'not JSON'],
  ['bytes that are not UTF-8', Buffer.from(leaseText(), 'latin1'), 'not UTF-8'],
  ['a lone surrogate', leaseText(',"statement":"\\ud800"'), 'lone surrogate'],
  ['a number for a string', leaseText(',"challenge_id":5'), 'challenge_id'],
  ['an id of 129 characters', leaseText(`,"challenge_id":"${'x'.repeat(129)}"`), 'challenge_id'],
  ['a deadline of 0', leaseText(',"deadline_s":0'), 'deadline_s'],
  ['an entrypoint with a line break', leaseText(',"entrypoint":"f\\n"'), 'entrypoint'],
  ['250 levels of nesting', leaseText(`,"public_examples":[{"args":${'['.repeat(250)}${']'.repeat(250)}}]`), 'nesting'],
  ['an integer of 5,000 digits', leaseText(`,"public_examples":[{"expected":${'9'.repeat(5000)}}]`), 'digits'],
])('a lease with %s is refused, by its cause', (_, text, cause) => {
  expect(decode(text).problem).toContain(cause);
});

test('bounds count code points, typed fields are lenient, and defaults are filled in', () => {
  const { value } = decode(
    leaseText(`,"challenge_id":"${'😀'.repeat(128)}","prompt_variant":"3","commit_min_responses":2.0`),
  );
  expect(value).toMatchObject({ prompt_variant: 3, commit_min_responses: 2, deadline_s: 300, public_examples: [] });
});

test('no bytes make the decoder throw', () => {
  fc.assert(
    fc.property(
      fc.oneof(
        fc.uint8Array(),
        fc.json().map((text) => Buffer.from(text)),
      ),
      (bytes) => !decodeMessage(Lease, bytes).ok,
    ),
  );
});

test("a miner's task has the exact examples and its own id, and a language only if the lease had one", () => {
  const examples = ',"public_examples":[{"args":[9007199254740993,1.0,{"2":"NaN","1":NaN}],"other":0}]';
  const task = (more: string) =>
    Buffer.concat(taskBodies(decode(leaseText(examples + more)).value, 300)('id')).toString();
  const rest =
    '"statement":"é","entrypoint":"f","public_examples":[{"args":[9007199254740993,1.0,{"2":"NaN","1":null}],"kwargs":{},"expected":null}],"deadline_s":300.0,"prompt_variant":0}';
  expect(task('')).toBe(`{"problem_id":"id",${rest}`);
  expect(task(',"language":"python"')).toBe(`{"problem_id":"id","language":"python",${rest}`);
});

test("a commit and feedback have the reference's fields, in its order", () => {
  const hotkey = '5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY';
  expect(
    commitBody('c1', [{ uid: 7, hotkey, body: Buffer.alloc(0), headers: {}, error: 'x', latency_ms: 5 }]).toString(),
  ).toBe(
    `{"challenge_id":"c1","submissions":[{"uid":7,"hotkey":"${hotkey}","request_id":"e4243b4e31462046c69f7fa06673239ee634482410045b2869dc3085da46256a","response_body":"","response_headers":{},"error":"x","latency_ms":5.0}]}`,
  );
  expect(
    feedbackBody({
      challenge_id: 'c1',
      pass_rate: 0,
      band: 'hard',
      num_responses: 8,
      dup_ratio: 0,
      verdicts: [],
    }).toString(),
  ).toBe('{"challenge_id":"c1","pass_rate":0.0,"band":"hard","num_responses":8,"dup_ratio":0.0}');
});

test('a problems file reads the same with a byte-order mark, CRLF and blank lines, and a bad line is named', async () => {
  const read = (text: string, file = join(scratchDir(), 'p.jsonl')) => (writeFileSync(file, text), readProblems(file));
  const line = '{"problem_id":"p","entrypoint":"f","tests":[{"expected":1.0}],"programs":[]}';
  expect(await read(`\ufeff${line}\r\n\r\n${line}`)).toEqual(await read(`${line}\n${line}\n`));
  await expect(read(`${line}\n${line.replace('"f"', '3')}`)).rejects.toThrow('line 2: entrypoint');
});
