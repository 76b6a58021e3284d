// Whether the validator is earning. `assay status`, /healthz, the metrics and the page all judge it here.
import type { GraderReport } from '../ledger/graders.js';
import type { Pacing } from '../ledger/pacing.js';
import type { Round } from '../ledger/rounds.js';
import type { Vitals } from '../ledger/vitals.js';
import { OUTCOMES } from '../rules/outcomes.js';
import type { Settings } from '../settings/schema.js';
import { type Check, clockFinding, diskFinding, fail, type Finding, ok, warn } from './checks.js';
import { duration, plural, relative } from './format.js';
import { type WeightReport, weightsFinding } from './weights.js';

const SILENT_FOR_MS = 30_000;
const FAILED_ROUNDS = 5;
/** About eight rounds on mainnet. */
const IDLE_FOR_MS = 3_600_000;
/** More than can be in the middle of being exported. */
const DATASET_BACKLOG = 3;

export interface Facts {
  now: number;
  vitals: Vitals | undefined;
  pacing: Pacing | undefined;
  /** The latest rounds, newest first. */
  rounds: Round[];
  graders: GraderReport[];
  weights: WeightReport;
  unexported: number;
}

/** The vitals, unless they are those of a validator that has died. */
export function liveVitals({ vitals, now }: Facts): Vitals | undefined {
  return vitals && now - vitals.seen_at <= SILENT_FOR_MS ? vitals : undefined;
}

export function judge(facts: Facts, settings: Settings): Check[] {
  const vitals = liveVitals(facts);
  const findings = {
    validator: validatorFinding(facts),
    workers: vitals && pollingFinding(vitals),
    rounds: vitals && roundsFinding(facts, vitals),
    weights: weightsFinding(facts.weights, Boolean(vitals?.dry_run)),
    sandbox: sandboxFinding(facts.graders),
    clock: vitals && clockFinding(vitals.clock_skew_ms),
    disk: vitals && diskFinding(vitals.free_bytes, settings),
    dataset: datasetFinding(facts.unexported),
  };
  return Object.entries(findings).flatMap(([name, finding]) => (finding ? [{ name, ...finding }] : []));
}

function validatorFinding(facts: Facts): Finding {
  const { vitals, now } = facts;
  if (!vitals) return fail('not running', 'Start it with `assay run`, or give the --data-dir that it uses.');
  if (liveVitals(facts)) return ok(`up for ${duration(Math.max(0, now - vitals.started_at))} on ${vitals.host}`);
  return fail(`last heard from ${relative(vitals.seen_at, now)}`, `Read its log on ${vitals.host}, and restart it.`);
}

function pollingFinding({ polling_problem }: Vitals): Finding {
  if (polling_problem === null) return ok('polling Temporal');
  return fail(polling_problem, 'Check the Temporal server. Work resumes by itself when it is back.');
}

/** The failures since the last scored round. A sound answer to a lease clears earlier failures to lease, but no others. */
function failedRun(rounds: readonly Round[]): Round[] {
  const failed: Round[] = [];
  let serviceAnswered = false;
  for (const round of rounds) {
    if (round.outcome === 'scored') break;
    if (round.outcome === 'paced' || round.outcome === 'empty') serviceAnswered = true;
    else if (round.outcome && (round.lease_hash || !serviceAnswered)) failed.push(round);
  }
  return failed;
}

function roundsFinding({ rounds, pacing, now }: Facts, { started_at }: Vitals): Finding {
  const failed = failedRun(rounds);
  const [last] = failed;
  const cause = last?.outcome && `${OUTCOMES[last.outcome]} (${last.reason})`;
  if (failed.length >= FAILED_ROUNDS) {
    return fail(`${failed.length} in a row failed; in the last, ${cause}`, 'Run `assay doctor`.');
  }
  if (pacing && pacing.next_lease_at - now > IDLE_FOR_MS) {
    const detail = `the next lease is ${relative(pacing.next_lease_at, now)}: ${pacing.why}`;
    return fail(detail, 'If the pause is a mistake, lift it with `assay rounds resume`.');
  }
  const idleMs = now - Math.max(started_at, rounds[0]?.opened_at ?? 0);
  if (idleMs > IDLE_FOR_MS) {
    return fail(`no lease for ${duration(idleMs)}: ${pacing?.why ?? 'none was ever due'}`, 'Run `assay doctor`.');
  }
  if (last) return warn(`in round ${last.id}, ${cause}`);
  const ended = rounds.find(({ outcome }) => outcome);
  return ok(ended ? `round ${ended.id} ended as ${ended.outcome}` : 'none has ended yet');
}

export function sandboxFinding(graders: readonly GraderReport[]): Finding {
  if (graders.length === 0) return fail('no grader is running', 'Start one with `assay run --role grader`.');
  const broken = graders.filter(({ problem }) => problem !== null);
  const working = new Set(graders.filter(({ problem }) => problem === null).map(({ worker_id }) => worker_id));
  const [first] = broken;
  if (!first) return ok(`${plural(working.size, 'grader')} ready`);
  // Without Python nothing is leased. Without Rust, only its rounds are dropped.
  const unserved = graders.some((g) => g.language === 'python' && !g.problem)
    ? undefined
    : broken.find((g) => g.language === 'python');
  const { host, language, problem } = unserved ?? first;
  return (unserved ? fail : warn)(
    `${language} on ${host}: ${problem}`,
    `Run \`assay doctor --role grader\` on ${host}.`,
  );
}

function datasetFinding(unexported: number): Finding {
  if (unexported <= DATASET_BACKLOG) return ok('up to date');
  return warn(`${unexported} scored rounds are not exported`, 'Check DATASET_DIR and its disk. No score is affected.');
}
