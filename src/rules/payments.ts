import { POLICY } from './policy.js';

export interface Answer {
  uid: number;
  passed: boolean;
  /** Zero means not measured. */
  latencyMs: number;
}

const measured = (latencyMs: number): boolean => Number.isFinite(latencyMs) && latencyMs > 0;

/** A full pass earns 0.95 to 1, with speed as the tiebreaker. Everything else earns 0. */
export function payments(answers: readonly Answer[]): Map<number, number> {
  const fastestMs = Math.min(...answers.filter((a) => a.passed && measured(a.latencyMs)).map((a) => a.latencyMs));
  const pay = ({ passed, latencyMs }: Answer): number => {
    if (!passed) return 0;
    if (fastestMs === Infinity) return 1;
    if (!measured(latencyMs)) return POLICY.speedFloor;
    return POLICY.speedFloor + (1 - POLICY.speedFloor) * 2 ** (-(latencyMs - fastestMs) / POLICY.speedHalfLifeMs);
  };
  return new Map(answers.map((answer) => [answer.uid, pay(answer)]));
}
