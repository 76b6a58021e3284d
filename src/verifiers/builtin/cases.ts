import { CASES_KEY } from '../../ledger/runs.js';
import { readSuite, type Suite } from '../../protocol/cases.js';
import { messageOf, UsageError } from '../../rules/errors.js';
import type { Builtin } from './builtin.js';

/** Reads the `cases` file of a fixture or a run by hand. */
export function readCases(builtin: Builtin, file: Uint8Array): Suite {
  try {
    const suite = readSuite(new TextDecoder().decode(file));
    const unsound = builtin.checkCases(suite.entrypoint, suite.tests);
    if (unsound) throw new Error(unsound);
    return suite;
  } catch (error) {
    throw new UsageError(`reference.${CASES_KEY}: ${messageOf(error)}`);
  }
}
