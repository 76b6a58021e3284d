// Prometheus metrics. They are read from the ledger at each scrape, so a restart resets none of them.
// Every label value comes from a fixed list: none names a miner, a round or a host.
import { Counter, Gauge, Registry } from 'prom-client';
import type { Db } from '../ledger/db.js';
import { readStandings } from '../ledger/scores.js';
import { EXCUSES, OUTCOMES } from '../rules/outcomes.js';
import { REASONS } from './reasons.js';
import { STEPS } from './rounds.js';
import type { Status } from './status.js';

type Value = number | null | undefined;

export async function metricsOf(db: Db, status: Status): Promise<Registry> {
  const registry = new Registry();
  const registers = [registry];
  /** What is not known is NaN, which no alert takes for good news or bad. */
  const gauge = (name: string, help: string, value: Value): void => new Gauge({ name, help, registers }).set(value ?? NaN);
  const family = (Kind: typeof Gauge | typeof Counter, name: string, help: string, label: string, values: [string, Value][]): void => {
    const metric = new Kind({ name, help, labelNames: [label], registers });
    for (const [key, value] of values) metric.inc({ [label]: key }, value ?? NaN);
  };
  throw new Error('x');
}
