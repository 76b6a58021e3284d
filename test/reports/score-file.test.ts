import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { importHistories } from '../../src/ledger/imports.js';
import { readStandings } from '../../src/ledger/scores.js';
import { readScoreFile, writeScoreFile } from '../../src/reports/score-file.js';
import { parseSettings } from '../../src/settings/load.js';
import { refuseUnimportedScores } from '../../src/workers/preflight.js';
import { describeOnEachStore } from '../support/ledger.js';
import { testData } from '../support/parts.js';
import { playRound, register } from '../support/rounds.js';

const reference = readFileSync(testData('validator_scores.json'));
const read = (document: unknown) => readScoreFile(Buffer.from(JSON.stringify(document)));
const SMALL = {
  version: 2,
  num_uids: 2,
  window_seconds: 57600,
  max_samples: 200,
  min_samples: 4,
  scores: [0.25, 0.25],
  histories: { 0: [[10, 1]], 1: [[10, 1]] },
  hotkeys: { 0: 'A', 1: 'B' },
};

describeOnEachStore('a score file', (open) => {
  test("gives the reference's last checkpoint, and is written back as it came", async () => {
    const db = await open();
    await importHistories(db, readScoreFile(reference));
    const standings = await readStandings(db);
    const last = JSON.parse(readFileSync(testData('vectors.json'), 'utf8')).score_window.checkpoints.at(-1);
    const near = (values: number[]) => values.map((value) => expect.closeTo(value, 12));
    expect(standings.map(({ score }) => score)).toEqual(near(last.scores));
    expect(standings.map(({ weight }) => weight)).toEqual(near(last.weights));
    expect(standings.map(({ window }) => window.length)).toEqual(last.history_lengths);

    const written = writeScoreFile(standings);
    expect(JSON.parse(written)).toEqual({ ...JSON.parse(reference.toString()), scores: near(last.scores) });
    expect(written).toMatch(/^{"version": 2, "num_uids": 12, "window_seconds": 57600.0, "max_samples": 200, /);
  });

  test('of version 1 gives each score back', async () => {
    const db = await open();
    await importHistories(db, read({ version: 1, scores: [0, 0.75], hotkeys: { 0: 'A', 1: 'B' } }));
    expect((await readStandings(db)).map(({ score, window }) => [score, window.length])).toEqual([
      [0, 0],
      [0.75, 4],
    ]);
  });

  test('is imported once, and later rounds follow it in the window', async () => {
    const db = await open();
    await importHistories(db, read(SMALL));
    await expect(importHistories(db, read(SMALL))).rejects.toThrow('already has a score history');
    await register(db, ['A', 'newcomer']);
    await playRound(db, [{ uid: 0, fault: 'deadline' }]);
    const standings = await readStandings(db);
    expect(standings.map(({ window }) => window.map(({ reason }) => reason))).toEqual([['imported', 'deadline'], []]);
    expect(readScoreFile(Buffer.from(writeScoreFile(standings)))).toHaveLength(2);
  });

  test('gives no history to a uid that has changed hands', async () => {
    const db = await open();
    await register(db, ['A', 'newcomer']);
    expect(await importHistories(db, read(SMALL))).toEqual({ miners: 1, observations: 1, skipped_uids: [1] });
  });

  test('at the configured path stops an empty ledger from starting, until it is imported', async () => {
    const db = await open();
    const settings = parseSettings({ VALIDATOR_SCORE_STATE_FILE: testData('validator_scores.json') });
    await expect(refuseUnimportedScores(db, settings)).rejects.toThrow(/assay scores import .*validator_scores.json/);
    await importHistories(db, read(SMALL));
    await expect(refuseUnimportedScores(db, settings)).resolves.toBeUndefined();
  });
});

test.each<[object, string]>([
  [{ version: 3 }, 'version 1 or 2'],
  [{ num_uids: 1 }, 'names uid 1'],
  [{ min_samples: 201 }, 'min_samples is above'],
  [{ window_seconds: undefined }, 'window_seconds'],
  [{ hotkeys: { 0: 'A' } }, 'uid 1 has a score but no hotkey'],
  [{ hotkeys: { 0: 'A', 1: '\u001b[2J' } }, 'must be a hotkey'],
  [{ histories: { 0: [] } }, 'histories.0'],
  [{ histories: { 0: [[10, -1]] } }, 'histories.0.0.1'],
  [{ histories: { 0: [20, 10].map((time) => [time, 1]) } }, 'not oldest first'],
  [{ histories: { 0: Array(201).fill([10, 1]) } }, 'longer than max_samples'],
])('a damaged file is refused by its cause, case %#', (change, cause) => {
  expect(() => read({ ...SMALL, ...change })).toThrow(cause);
});

test('a byte-order mark and CRLF change nothing', () => {
  const saved = `\uFEFF${JSON.stringify(SMALL, null, 2).replaceAll('\n', '\r\n')}\r\n`;
  expect(readScoreFile(Buffer.from(saved))).toEqual(read(SMALL));
});
