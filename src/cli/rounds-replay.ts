import { readRegularFile } from '../protocol/files.js';
import { languageOf } from '../protocol/messages.js';
import { authenticate, type Contents, type Difference } from '../reports/bundle/authenticate.js';
import { type Bundle, parseBundle } from '../reports/bundle/format.js';
import { whyForeign } from '../reports/bundle/history.js';
import { rederive } from '../reports/bundle/rederive.js';
import { plural } from '../reports/format.js';
import { summarise } from '../rules/verdict.js';
import type { Settings } from '../settings/schema.js';
import { openGrader } from '../verifiers/builtin/by-hand.js';
import { builtinHash } from '../verifiers/builtin/registration.js';
import { replayHistory } from '../workers/replay.js';
import { type CommonOptions, contextOf } from './context.js';
import { fields, report, table } from './print.js';

/** 1,024 full replies come to 130 MB. */
const MAX_BUNDLE_BYTES = 500 * 2 ** 20;

const ON_TRUST = [
  'latency',
  'the hidden cases',
  'who failed to answer, and who was excused',
  "the grader's record",
  "the history's times and notes",
];

interface Replay {
  round: number;
  /** Null unless the signature holds. */
  signer: string | null;
  programs: number;
  history: 'replayed' | 'absent' | 'differs';
  /** Whether the grader here has the content hash of the one on record, and that one gave every verdict. */
  same_grader: boolean;
  revoked: string | null;
  on_the_validators_word: string[];
  differences: Difference[];
}

export async function replay(file: string, options: CommonOptions): Promise<void> {
  const { settings } = contextOf(options);
  const bundle = parseBundle(await readRegularFile(file, MAX_BUNDLE_BYTES), file);
  const { differences, contents } = authenticate(bundle);
  const hasHistory = bundle.history.events.length > 0;
  const foreign = contents && whyForeign(bundle.history, contents.evidence);
  const historyFault = hasHistory ? (foreign ?? (await replayHistory(bundle.history))) : undefined;
  if (historyFault) differences.push({ kind: 'history', detail: historyFault });
  const rerun = contents && (await runAgain(bundle, contents, settings));

  const result: Replay = {
    round: bundle.round,
    signer: contents && !differences.some(({ kind }) => kind === 'evidence') ? contents.evidence.validator : null,
    programs: contents?.programs.size ?? 0,
    history: historyFault ? 'differs' : hasHistory ? 'replayed' : 'absent',
    same_grader: Boolean(rerun?.sameGrader) && !bundle.verdicts.some(({ graded_by }) => graded_by),
    revoked: bundle.revoked,
    on_the_validators_word: ON_TRUST,
    differences: [...differences, ...(rerun?.differences ?? [])],
  };
  report(options, result, render);
  if (result.differences.length > 0) process.exitCode = 1;
}

/** Under this machine's own limits, since a bundle could state any. */
async function runAgain(
  bundle: Bundle,
  contents: Contents,
  settings: Settings,
): Promise<{ differences: Difference[]; sameGrader: boolean }> {
  const { lease, suite } = contents;
  const grader = await openGrader(languageOf(lease), settings);
  try {
    const unsound = grader.builtin.checkCases(suite.entrypoint, suite.tests);
    if (unsound) return { differences: [{ kind: 'cases', detail: unsound }], sameGrader: false };
    const differences = await rederive(bundle, contents, async (code, allCases) => {
      const verdict = await grader.grade(code, suite, { allCases });
      const problem = summarise(verdict).result === 'error' && (await grader.probe());
      if (problem) throw new Error(`The sandbox broke during the replay: ${problem}`);
      return verdict;
    });
    return {
      differences,
      sameGrader: builtinHash(grader.builtin, grader.runtime) === bundle.implementation.content_hash,
    };
  } finally {
    await grader.close();
  }
}

const HISTORY_WORDS = {
  replayed: "replays against today's workflow code",
  absent: 'not in the bundle, so not checked',
  differs: 'DOES NOT HOLD',
};

function render({ round, signer, programs, history, same_grader, revoked, differences }: Replay): string {
  const summary = fields([
    ['Round', round],
    ['Signed by', signer ?? 'NO ONE: the signature does not hold'],
    ['History', HISTORY_WORDS[history]],
    [
      'Programs',
      `${programs} run again, ${same_grader ? 'by the grader on record' : 'by a grader whose build, image or limits differ from those on record'}`,
    ],
    ['Revoked', revoked && `these verdicts count for no one: ${revoked}`],
    ['On trust', `these rest on the validator's word: ${ON_TRUST.join('; ')}`],
  ]);
  if (differences.length === 0) return `${summary}\n\nEvery hash, signature, verdict and payment holds.`;
  const rows = differences.map((found) => [found.kind, found.uid, found.case, found.detail]);
  return `${summary}\n\n${table(['what', 'uid', 'case', 'difference'], rows)}\n${plural(differences.length, 'difference')}.`;
}
