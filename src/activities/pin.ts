// Which implementation grades a round, and where its graders are reached.
import type { Db } from '../ledger/db.js';
import { liveGraders } from '../ledger/graders.js';
import { namesOf } from '../ledger/identity.js';
import { getImplementation, type Implementation, listImplementations, mayVerify } from '../ledger/implementations.js';
import type { Round } from '../ledger/rounds.js';
import type { Builtin } from '../verifiers/builtin/builtin.js';
import { BUILTINS } from '../verifiers/builtin/index.js';
import { stageIdOf } from '../verifiers/builtin/registration.js';

export interface Pin {
  implementationId: string;
  queue: string;
}

export const builtinFor = ({ language }: Pick<Round, 'language'>): Builtin => BUILTINS[language ?? 'python'];

/** Undefined unless a grader with a working sandbox serves this implementation now. */
export async function servedPin(db: Db, implementation: Implementation | undefined): Promise<Pin | undefined> {
  const served = (await liveGraders(db)).some(
    ({ content_hash, problem }) => !problem && content_hash === implementation?.content_hash,
  );
  if (!implementation || !served) return undefined;
  return { implementationId: implementation.id, queue: (await namesOf(db)).graderQueue(implementation.content_hash) };
}

/** The round's own implementation while it may verify and is served, and else the current one. */
export async function readyPin(db: Db, builtin: Builtin, pinnedId?: string | null): Promise<Pin | undefined> {
  const conforming = (await listImplementations(db, stageIdOf(builtin))).filter(mayVerify);
  return (
    (await servedPin(
      db,
      conforming.find(({ id }) => id === pinnedId),
    )) ?? servedPin(db, conforming.at(-1))
  );
}

/** Whether this language has ever been graded here, so that a grader is worth waiting for. */
export async function hasConformed(db: Db, builtin: Builtin): Promise<boolean> {
  return (await listImplementations(db, stageIdOf(builtin))).some(mayVerify);
}

/** A grader can be yanked, or unseated by a new fixture, in mid-round. Failing its batch has the workflow pin again. */
export async function requireAuthority(db: Db, implementationId: string): Promise<void> {
  if (!mayVerify(await getImplementation(db, implementationId)))
    throw new Error(`${implementationId} may no longer verify.`);
}
