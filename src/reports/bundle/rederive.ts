// Runs a bundle's programs again and pays them again, and compares both with what the bundle says.
import { payments } from '../../rules/payments.js';
import { summarise, type Verdict } from '../../rules/verdict.js';
import { statusesOf } from '../reasons.js';
import type { Contents, Difference } from './authenticate.js';
import type { Bundle } from './format.js';

/** Summation and powers may differ in the last bit between machines. */
const PAYMENT_TOLERANCE = 1e-12;

export type Grade = (code: string, allCases: boolean) => Promise<Verdict>;

function verdictDifference(
  uid: number,
  recorded: Bundle['verdicts'][number] | undefined,
  verdict: Verdict | undefined,
): Difference[] {
  const replayed = verdict && summarise(verdict);
  if (recorded?.result === replayed?.result && recorded?.marks === replayed?.marks) return [];
  const [was, is] = [statusesOf(recorded?.marks ?? ''), verdict?.statuses ?? []];
  const index = (was.length > is.length ? was : is).findIndex((_, n) => was[n] !== is[n]);
  const side = (result: string | undefined, status = 'not run'): string =>
    `${result ?? 'no verdict'}${index < 0 ? '' : ` (${status})`}`;
  const detail = `recorded ${side(recorded?.result, was[index])}, replayed ${side(replayed?.result, is[index])}`;
  return [{ kind: 'verdict', uid, case: index < 0 ? undefined : index + 1, detail }];
}

/** `stated` has every payment that the bundle gives this miner, which should be one. */
function paymentDifference(uid: number, stated: (number | null)[], owed: number | null): Difference[] {
  const [paid = NaN] = stated;
  const agrees = paid === null || owed === null ? paid === owed : Math.abs(paid - owed) <= PAYMENT_TOLERANCE;
  if (agrees && stated.length === 1) return [];
  const detail = `recorded ${stated.map(String).join(' and ') || 'none'}, recomputed ${owed}`;
  return [{ kind: 'payment', uid, detail }];
}

export async function rederive(bundle: Bundle, { evidence, programs }: Contents, grade: Grade): Promise<Difference[]> {
  const recorded = new Map(bundle.verdicts.map((verdict) => [verdict.uid, verdict]));
  const replayed = new Map<number, Verdict>();
  await Promise.all(
    // A verdict that goes on past a failure was made with every case run.
    [...programs].map(async ([uid, code]) =>
      replayed.set(uid, await grade(code, /[^.]./.test(recorded.get(uid)?.marks ?? ''))),
    ),
  );
  const passed = (verdict: Verdict | undefined): boolean =>
    verdict !== undefined && summarise(verdict).result === 'verified';
  const observed = bundle.responses.filter(({ uid }) => !evidence.excuses[uid]);
  const due = payments(
    observed.map(({ uid, latency_ms }) => ({ uid, passed: passed(replayed.get(uid)), latencyMs: latency_ms })),
  );

  const uids = new Set([...bundle.responses, ...bundle.verdicts, ...bundle.payments].map(({ uid }) => uid));
  return [...uids].flatMap((uid): Difference[] => {
    const stated = bundle.payments.filter((entry) => entry.uid === uid).map(({ payment }) => payment);
    const verdicts = bundle.verdicts.filter((verdict) => verdict.uid === uid);
    return [
      ...(verdicts.length > 0 ? verdicts : [undefined]).flatMap((verdict) =>
        verdictDifference(uid, verdict, replayed.get(uid)),
      ),
      ...paymentDifference(uid, stated, due.get(uid) ?? null),
    ];
  });
}
