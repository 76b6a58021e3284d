import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { getBlob } from '../../src/ledger/blobs.js';
import { entriesOf } from '../../src/ledger/observations.js';
import { signEvidence } from '../../src/protocol/evidence.js';
import { sha256 } from '../../src/protocol/hash.js';
import { readProblems } from '../../src/protocol/problems-file.js';
import { commitBody } from '../../src/protocol/requests.js';
import { weightVector } from '../../src/rules/weights.js';
import { packagePath } from '../../src/settings/paths.js';
import { assay, assayJson } from '../support/cli.js';
import { newLedger } from '../support/ledger.js';
import { scratchDir } from '../support/parts.js';
import { hotkeyNamed } from '../support/rounds.js';
import { BUBBLEWRAP, describeWithRust, DOCKER_WITH_RUST } from '../support/sandbox.js';

const PORTS = { STATUS_PORT: '0', TEMPORAL_UI_PORT: '0' };

/** The languages that were graded, once each verdict is known to equal its program's label. */
async function gradedAsLabelled(dataDir: string, rounds: any[], file: string) {
  const [db, problems] = [await newLedger(undefined, dataDir), await readProblems(file)];
  for (const { id, problem_id } of rounds.filter(({ outcome }) => outcome === 'scored')) {
    for (const { code_hash, passed } of (await entriesOf(db, { roundId: id, grading: 1 })).filter(
      ({ fault }) => !fault,
    )) {
      const code = (await getBlob(db, code_hash)).toString();
      expect(passed).toBe(
        problems
          .find((problem) => problem.problem_id === problem_id)!
          .programs.find((program) => program.code === code)!.passes,
      );
    }
  }
  return new Set(rounds.filter(({ outcome }) => outcome === 'scored').map(({ language }) => language));
}

describe('the demo', () => {
  const [dataDir, file] = [scratchDir(), join(scratchDir(), 'round.json')];
  let result: any;
  beforeAll(async () => {
    // No Docker daemon answers, and a real validator's settings are at hand.
    const values = {
      ...PORTS,
      DOCKER_HOST: `unix://${scratchDir()}/absent.sock`,
      DATABASE_URL: 'postgres://127.0.0.1:1/real',
    };
    result = await assayJson(['demo', '--rounds', '8', '--data-dir', dataDir], values);
    await assayJson(['rounds', 'export', '1', file, '--data-dir', dataDir]);
    await assayJson(['rounds', 'export', '2', `${file}.2`, '--data-dir', dataDir]);
  }, 240_000);

  test('ends with the weights of its final scores on chain, and every verdict as labelled', async () => {
    expect(result.rounds.filter(({ outcome }: any) => outcome === 'scored').length).toBeGreaterThanOrEqual(8);
    expect(result.scores).toEqual(await assayJson(['scores', '--data-dir', dataDir]));
    expect(result.chain_weights).toEqual(
      weightVector(result.scores.map(({ weight }: any) => weight)).map(([uid, weight]) => ({ uid, weight })),
    );
    expect(await gradedAsLabelled(dataDir, result.rounds, packagePath('examples', 'python.jsonl'))).toEqual(
      new Set(['python']),
    );
  });

  test('refuses a ledger that has scores', async () => {
    expect(await assay(['demo', '--data-dir', dataDir])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('already has scores'),
    });
  });

  async function replay(tamper: (bundle: any, paid: any) => unknown) {
    const [bundle, changed] = [JSON.parse(readFileSync(file, 'utf8')), join(scratchDir(), 'round.json')];
    const { uid } = bundle.payments.find(({ payment }: any) => payment > 0);
    const of = (list: any[]) => list.find((entry) => entry.uid === uid);
    tamper(bundle, { response: of(bundle.responses), verdict: of(bundle.verdicts), payment: of(bundle.payments) });
    writeFileSync(changed, JSON.stringify(bundle));
    const { code, stdout } = await assay(['rounds', 'replay', changed, '--json'], BUBBLEWRAP, scratchDir());
    const report = JSON.parse(stdout);
    return { code, uid, report, kinds: [...new Set(report.differences.map(({ kind }: any) => kind))].sort() };
  }

  /** What a careful forger would do next: every hash made to fit, though not the signature. */
  function rehash(bundle: any) {
    const committed = bundle.responses.map((response: any) => ({ ...response, body: Buffer.from(response.body) }));
    const hashes = {
      suite_hash: sha256(bundle.cases),
      commit_hash: sha256(commitBody(JSON.parse(bundle.lease).challenge_id, committed)),
    };
    bundle.evidence = JSON.stringify({ ...JSON.parse(bundle.evidence), ...hashes });
  }
  const editCode = ({ response }: any) => (response.body = response.body.replace('"code":"', '"code":"pass\\n'));
  // The programs give the same verdicts on the new case, so running them again cannot show it.
  const editCase = (bundle: any) => (bundle.cases = bundle.cases.replaceAll('"z"', '"y"'));

  test("a round's bundle is private, and replays clean with nothing but the file", async () => {
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const { code, report } = await replay(() => {});
    expect([code, report]).toMatchObject([
      0,
      { signer: result.scores.at(-1).hotkey, history: 'replayed', same_grader: true, differences: [] },
    ]);
  });

  test.each<[string, (bundle: any, paid: any) => unknown, string[]]>([
    ['code', (_, paid) => editCode(paid), ['code', 'responses']],
    ['code, with its hashes', (bundle, paid) => (editCode(paid), rehash(bundle)), ['code', 'evidence', 'history']],
    ['the cases', editCase, ['cases']],
    ['the cases, with their hash', (bundle) => (editCase(bundle), rehash(bundle)), ['evidence', 'history']],
    ['a payment', (_, { payment }) => (payment.payment -= 0.001), ['payment']],
    ['a latency', (_, { response }) => (response.latency_ms += 90_000), ['payment', 'responses']],
    ['the policy', (bundle) => (bundle.policy.speedFloor = 0.5), ['policy']],
    ['the implementation', (bundle) => (bundle.implementation.limits.timeout_seconds = 1), ['implementation']],
    [
      'the history',
      (bundle) => (bundle.history = JSON.parse(JSON.stringify(bundle.history).replace('"commit"', '"skip"'))),
      ['history'],
    ],
    [
      "the history, for another round's",
      (bundle) => (bundle.history = JSON.parse(readFileSync(`${file}.2`, 'utf8')).history),
      ['history'],
    ],
    [
      'the signer',
      (bundle) => {
        const forger = hotkeyNamed('forger');
        const { text, signature } = signEvidence(forger, { ...JSON.parse(bundle.evidence), validator: forger.address });
        Object.assign(bundle, { evidence: text, evidence_signature: signature });
      },
      ['code'],
    ],
  ])('a change to %s in a bundle is reported by name', async (_, tamper, kinds) => {
    expect(await replay(tamper)).toMatchObject({ code: 1, kinds });
  });

  test('a changed verdict is reported by miner and case, though its payment was changed to match', async () => {
    const { uid, report } = await replay((_, { verdict, payment }) => {
      Object.assign(verdict, { result: 'refuted', marks: '.W' });
      payment.payment = 0;
    });
    expect(report.differences).toMatchObject([
      { kind: 'verdict', uid, case: 2 },
      { kind: 'payment', uid },
    ]);
  });

  test('a bundle with more payments than a round can have is refused by name', async () => {
    const [bundle, changed] = [JSON.parse(readFileSync(file, 'utf8')), join(scratchDir(), 'round.json')];
    const payments = Array.from({ length: 200_000 }, (_, uid) => ({ uid, payment: 0 }));
    writeFileSync(changed, JSON.stringify({ ...bundle, payments }));
    expect(await assay(['rounds', 'replay', changed], BUBBLEWRAP, scratchDir())).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('payments: Too big'),
    });
  });

  test('a regrade with no validator running changes nothing in a sound round', async () => {
    expect(await assayJson(['rounds', 'regrade', '1', '--apply', '--data-dir', dataDir], BUBBLEWRAP)).toMatchObject({
      applied: true,
      changes: [],
    });
    expect(await assayJson(['scores', '--data-dir', dataDir])).toEqual(result.scores);
  });
});

describeWithRust('a demo that mixes Python and Rust', () => {
  test('scores both as labelled', async () => {
    const [dataDir, file] = [scratchDir(), join(scratchDir(), 'mixed.jsonl')];
    const [python, rust] = ['python', 'rust'].map((name) =>
      readFileSync(packagePath('examples', `${name}.jsonl`), 'utf8')
        .trim()
        .split('\n'),
    );
    writeFileSync(file, rust!.flatMap((line, n) => [line, python![n]]).join('\n'));
    const { rounds } = await assayJson(
      ['demo', '--rounds', '6', '--miners', '4', '--problems', file, '--data-dir', dataDir],
      { ...DOCKER_WITH_RUST, ...PORTS, DISPATCH_SUBSET_K: '0' },
    );
    expect(await gradedAsLabelled(dataDir, rounds, file)).toEqual(new Set(['python', 'rust']));
  }, 300_000);
});
