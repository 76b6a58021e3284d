import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { updateRound } from '../../src/ledger/rounds.js';
import { readStandings } from '../../src/ledger/scores.js';
import { exportDataset, unexportedRounds } from '../../src/reports/dataset/export.js';
import { dumps } from '../../src/reports/python-json.js';
import { parseSettings } from '../../src/settings/load.js';
import { describeOnEachStore } from '../support/ledger.js';
import { scratchDir } from '../support/parts.js';
import { type Play, playRound, register } from '../support/rounds.js';

const PLAYS: Play[] = [
  { uid: 0, code: 'def f(n): return 2 * n  # é', rawResponse: '' },
  { uid: 1, statuses: ['passed', 'wrong_answer'], rawResponse: 'Here: 😀' },
  { uid: 2, fault: 'deadline', error: 'timed out' },
];

describeOnEachStore('the dataset', (open) => {
  async function setUp(values = {}) {
    const db = await open();
    await register(db, ['A', 'B', 'C']);
    const place = { dataDir: scratchDir(), settings: parseSettings(values) };
    const file = (name: string) => join(place.dataDir, 'rollouts', `${name}.jsonl`);
    const lines = (name: string) => readFileSync(file(name), 'utf8').split('\n').slice(0, -1);
    return { db, place, file, lines, dir: join(place.dataDir, 'rollouts') };
  }

  test('has the keys, order and spelling of the reference, with exact values, for its owner alone', async () => {
    const { db, place, file, lines } = await setUp();
    const tests = [
      { args: '[12345678901234567890,1.0]', kwargs: '{"2":0,"1":"\\u00e9"}', expected: '1e22' },
      { args: '[]', kwargs: '{}', expected: 'null' },
    ];
    const lease = { statement: ' Double it.\n', created_at: 1790000000, public_examples: [{ args: [1], expected: 2 }] };
    await playRound(db, PLAYS, { tests, lease });
    await exportDataset(db, place);

    const prompt = JSON.stringify(
      'Double it.\n\nPublic examples (args, kwargs, expected):\n' +
        '[\n  {\n    "args": [\n      1\n    ],\n    "expected": 2,\n    "kwargs": {}\n  }\n]',
    );
    expect(lines('rollouts-00000')[1]).toBe(
      `{"problem_id": "p1", "prompt": ${prompt}, "system_prompt": "", "prompt_variant": 0, "completion": "Here: 😀", ` +
        '"reward": 0.0, "all_passed": false, "num_passed": 1, "num_run": 2, "num_tests": 2, ' +
        '"pool_pass_rate": 0.3333333333333333, "band": "unknown", "miner_uid": 1, "miner_hotkey": "B", ' +
        '"created_at": 1790000000.0}',
    );
    expect(lines('rollouts-00000').map((line) => JSON.parse(line).completion)).toEqual([
      'def f(n): return 2 * n  # é',
      'Here: 😀',
      'timed out',
    ]);
    expect(lines('problems-00000')).toEqual([
      '{"problem_id": "p1", "language": "python", "statement": " Double it.\\n", "entrypoint": "f", "tests": ' +
        '[{"args": [12345678901234567890, 1.0], "kwargs": {"2": 0, "1": "é"}, "expected": 1e+22}, ' +
        '{"args": [], "kwargs": {}, "expected": null}], "public_examples": [{"args": [1], "kwargs": {}, "expected": 2}], ' +
        '"created_at": 1790000000.0, "measured_pass_rate": 0.3333333333333333, "band": "unknown", ' +
        '"num_attempts": 3, "prompt_variant": 0}',
    ]);
    expect(statSync(file('problems-00000')).mode & 0o077).toBe(0);
  });

  test('partial credit changes the reward label and no score', async () => {
    const { db, place, lines } = await setUp({ REWARD_PARTIAL_CREDIT: 'true' });
    await playRound(db, [{ uid: 0 }, { uid: 1, statuses: ['passed', 'wrong_answer', 'passed'] }]);
    await exportDataset(db, place);
    expect(lines('rollouts-00000').map((line) => JSON.parse(line).reward)).toEqual([1, 2 / 3]);
    expect((await readStandings(db)).map(({ score }) => score)).toEqual([0.25, 0, 0]);
  });

  test('takes each scored round once, and no other round', async () => {
    const { db, place, lines } = await setUp();
    await playRound(db, PLAYS, { lease: { problem_id: 'same' } });
    await playRound(db, PLAYS, { score: false });
    await Promise.all([exportDataset(db, place), exportDataset(db, place)]);
    await playRound(db, PLAYS, { lease: { problem_id: 'same' } });
    await exportDataset(db, place);
    expect([lines('rollouts-00000').length, lines('problems-00000').length]).toEqual([6, 2]);
  });

  test('a write cut short at any byte is finished, byte for byte, by the next export', async () => {
    const { db, place, file } = await setUp();
    const { id } = await playRound(db, PLAYS);
    await exportDataset(db, place);
    const files = [file('rollouts-00000'), file('problems-00000')];
    const whole = files.map((name) => readFileSync(name));
    const cuts = fc.tuple(...whole.map(({ length }) => fc.nat(length)));
    const insideEmoji = whole[0]!.indexOf('😀') + 2;
    await fc.assert(
      fc.asyncProperty(cuts, async (lengths) => {
        files.forEach((name, index) => writeFileSync(name, whole[index]!.subarray(0, lengths[index])));
        await updateRound(db, id, { exported_at: null });
        await exportDataset(db, place);
        expect(files.map((name) => readFileSync(name))).toEqual(whole);
      }),
      { numRuns: 20, examples: [[[insideEmoji, 0]], [[whole[0]!.length - 1, whole[1]!.length]]] },
    );
  });

  test("continues the reference's highest shard, closes its torn line and rolls over at 1,000", async () => {
    const { db, place, file, lines, dir } = await setUp();
    mkdirSync(dir);
    writeFileSync(file('rollouts-00002'), '{}\n');
    writeFileSync(file('rollouts-00007'), `${'{}\n'.repeat(998)}\n{"torn`);
    await playRound(db, PLAYS);
    await exportDataset(db, place);
    expect(lines('rollouts-00007').slice(-2)).toEqual(['{"torn', expect.stringContaining('"miner_uid": 0')]);
    expect(lines('rollouts-00008').map((line) => JSON.parse(line).miner_uid)).toEqual([1, 2]);
    expect(readdirSync(dir)).toHaveLength(4);
  });

  test('while it cannot be written scores stand, and it catches up later', async () => {
    const { db, place, lines, dir } = await setUp();
    writeFileSync(dir, 'in the way');
    await playRound(db, PLAYS);
    await playRound(db, PLAYS);
    await expect(exportDataset(db, place)).rejects.toThrow(dir);
    expect((await readStandings(db))[0]?.score).toBe(0.5);

    rmSync(dir);
    await exportDataset(db, place);
    expect(lines('problems-00000').map((line) => JSON.parse(line).problem_id)).toEqual(['p1', 'p2']);
  });

  test('a damaged round is reported, and holds back no other', async () => {
    const { db, place } = await setUp();
    const { lease_hash } = await playRound(db, PLAYS);
    await playRound(db, PLAYS);
    await db.deleteFrom('blobs').where('hash', '=', lease_hash).execute();
    await expect(exportDataset(db, place)).rejects.toThrow('Round 1 cannot be exported');
    expect(await unexportedRounds(db)).toEqual([1]);
  });
});

test.each([
  [1, '1.0'],
  [-0, '-0.0'],
  [0.0001, '0.0001'],
  [0.00001, '1e-05'],
  [1e15, '1000000000000000.0'],
  [1e16, '1e+16'],
  [1.5e-300, '1.5e-300'],
  [Infinity, 'Infinity'],
])('the float %p is written as Python writes it', (value, text) => expect(dumps(value)).toBe(text));
