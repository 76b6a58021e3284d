// A finding of `status` or `doctor`, and the two checks that both make.
import { MAX_SKEW_MS } from '../rules/policy.js';
import type { Settings } from '../settings/schema.js';
import { duration, gibibytes } from './format.js';

/** Only `fail` makes a validator unhealthy. */
export type State = 'ok' | 'warn' | 'fail';

export interface Finding {
  state: State;
  detail: string;
  /** What to do about it. */
  advice?: string;
}

export interface Check extends Finding {
  name: string;
}

export const ok = (detail: string): Finding => ({ state: 'ok', detail });
export const warn = (detail: string, advice?: string): Finding => ({ state: 'warn', detail, advice });
export const fail = (detail: string, advice: string): Finding => ({ state: 'fail', detail, advice });

export const allPass = (checks: readonly Finding[]): boolean => checks.every(({ state }) => state !== 'fail');

/** A request also takes time to arrive, so the alarm comes before the protocol's limit. */
export const SAFE_SKEW_MS = MAX_SKEW_MS - 3000;

export function clockFinding(skewMs: number | null): Finding {
  if (skewMs === null) return warn('not compared: the problem service has not told its time');
  if (Math.abs(skewMs) < 1000) return ok('within a second of the problem service');
  const detail = `${duration(Math.abs(skewMs))} ${skewMs > 0 ? 'behind' : 'ahead of'} the problem service`;
  if (Math.abs(skewMs) <= SAFE_SKEW_MS) return ok(detail);
  return fail(detail, `Signatures are refused past ${MAX_SKEW_MS / 1000} s. Run \`timedatectl set-ntp true\`.`);
}

export function diskFinding(freeBytes: number, { MIN_FREE_DISK_GIB }: Settings): Finding {
  const detail = `${gibibytes(freeBytes)} free`;
  if (freeBytes >= MIN_FREE_DISK_GIB * 2 ** 30) return ok(detail);
  return fail(
    `${detail}, below MIN_FREE_DISK_GIB=${MIN_FREE_DISK_GIB}`,
    'Move or delete old dataset shards, lower BLOB_RETENTION_DAYS, or add space.',
  );
}
