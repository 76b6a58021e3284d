import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Measured {
  seconds: number;
  cpuSeconds: number;
  /** By program. */
  passed: boolean[];
}

/** Of the whole machine, so that the Docker daemon and Temporal count. */
export function cpuSeconds(): number {
  return cpus().reduce((total, { times: { user, nice, sys, irq } }) => total + user + nice + sys + irq, 0) / 1000;
}

/** Waits until a second passes with the machine nearly idle. */
export async function idle(): Promise<void> {
  for (let tries = 0; tries < 600; tries++) {
    const before = cpuSeconds();
    await sleep(1000);
    if (cpuSeconds() - before < 0.25) return;
  }
  throw new Error('The machine never went idle, and a benchmark needs it to itself.');
}

/** A process's resident memory: now, or at its peak. */
export function megabytes(pid: number | undefined, field: 'VmRSS' | 'VmHWM'): number {
  return Math.round(
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024,
  );
}

export const rounded = (value: number, digits = 2): number => Number(value.toFixed(digits));
