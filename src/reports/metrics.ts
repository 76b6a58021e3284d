// Prometheus metrics. They are read from the ledger at each scrape, so a restart resets none of them.
// Every label value comes from a fixed list: none names a miner, a round or a host.
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { Db } from '../ledger/db.js';
import { openRegistrations } from '../ledger/registrations.js';
import { SUBMISSION_STATUSES } from '../ledger/schema/weights.js';
import { OUTCOMES } from '../rules/outcomes.js';
import { STEPS } from './rounds.js';
import type { Status } from './status.js';

type Value = number | null | undefined;

let processMetrics: Registry | undefined;

const seconds = (ms: Value): Value => ms && ms / 1000;

export async function metricsOf(db: Db, status: Status): Promise<Registry> {
  const registers = [new Registry()];
  /** What is not known is NaN, which no alert takes for good news or bad. */
  const gauge = (name: string, help: string, value: Value): void =>
    new Gauge({ name, help, registers }).set(value ?? NaN);
  const gauges = (name: string, help: string, label: string, values: [string, Value][]): void => {
    const metric = new Gauge({ name, help, labelNames: [label], registers });
    for (const [key, value] of values) metric.set({ [label]: key }, value ?? NaN);
  };
  const { last_scored: last, weights, graders } = status;
  const registrations = await openRegistrations(db);
  const outcomes = await db
    .selectFrom('rounds')
    .select(({ fn }) => ['outcome', fn.countAll<number>().as('n')])
    .groupBy('outcome')
    .execute();
  const sent = await db
    .selectFrom('submissions')
    .select(({ fn }) => ['status', fn.countAll<number>().as('n')])
    .groupBy('status')
    .execute();

  gauge('assay_healthy', 'Whether every health check passes', Number(status.healthy));
  gauges(
    'assay_check_failing',
    'Whether a health check fails',
    'check',
    status.checks.map(({ name, state }) => [name, Number(state === 'fail')]),
  );
  const rounds = new Counter({
    name: 'assay_rounds_total',
    help: 'Rounds that have ended',
    labelNames: ['outcome'],
    registers,
  });
  for (const outcome of Object.keys(OUTCOMES))
    rounds.inc({ outcome }, outcomes.find((row) => row.outcome === outcome)?.n ?? 0);
  gauge('assay_open_rounds', 'Rounds that have not ended', status.open_rounds.length);
  gauge('assay_last_scored_timestamp_seconds', 'When the last round was scored', seconds(last?.ended_at));
  gauge(
    'assay_last_pass_ratio',
    'The share of dealt miners who passed the last scored round',
    last && (last.num_passed ?? 0) / (last.num_dealt ?? 1),
  );
  gauges(
    'assay_last_step_seconds',
    'How long each step of the last scored round took',
    'step',
    STEPS.map((step) => [step, seconds(last?.timings[`${step}_ms`])]),
  );
  gauge('assay_next_lease_timestamp_seconds', 'When the next lease is due', seconds(status.next_lease?.at));
  gauge('assay_weight_age_blocks', 'Blocks since our last weights or commit', weights.age_blocks);
  gauge('assay_weight_interval_blocks', 'Blocks between weight submissions', weights.interval_blocks);
  gauges(
    'assay_weight_submissions',
    'Weight submissions, by what became of them',
    'status',
    SUBMISSION_STATUSES.map((name) => [name, sent.find((row) => row.status === name)?.n ?? 0]),
  );
  gauge('assay_miners_registered', 'Registered uids', registrations.length);
  gauge(
    'assay_miners_serving',
    'Uids with an axon that may be dialled',
    registrations.filter(({ endpoint }) => endpoint).length,
  );
  gauge(
    'assay_graders_ready',
    'Graders whose Python sandbox works',
    graders.filter((g) => g.language === 'python' && !g.problem).length,
  );
  gauge('assay_unexported_rounds', 'Scored rounds that are not in the dataset yet', status.unexported_rounds);
  gauge(
    'assay_clock_skew_seconds',
    "How far the problem service's clock is ahead of ours",
    seconds(status.clock_skew_ms),
  );
  gauge('assay_disk_free_bytes', 'Free space under the data directory and the dataset', status.free_bytes);

  if (!processMetrics) collectDefaultMetrics({ register: (processMetrics = new Registry()) });
  return Registry.merge([...registers, processMetrics]);
}
