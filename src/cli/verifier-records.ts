// The registry's commands that need only the ledger.
import { addRuntime } from '../ledger/contracts.js';
import {
  getImplementation,
  type Implementation,
  listImplementations,
  mayVerify,
  yankImplementation,
} from '../ledger/implementations.js';
import { pinnedOf, recordOf } from '../ledger/records.js';
import { UsageError } from '../rules/errors.js';
import { Digest, RuntimeName } from '../verifiers/package.js';
import { type CommonOptions, withLedger } from './context.js';
import { fields, report, table } from './print.js';

export function list(options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => {
    const all = await listImplementations(db);
    const isCurrent = (one: Implementation): boolean =>
      all.findLast(
        (other) => other.contract_id === one.contract_id && other.stage_key === one.stage_key && mayVerify(other),
      ) === one;
    const rows = all.map((one) => [
      one.id,
      one.contract_id,
      one.stage_key,
      one.version_number,
      one.kind,
      `${one.conformance}, ${one.fixtures_passed}/${one.fixtures_total}`,
      one.yanked_at ? 'yanked' : isCurrent(one) ? 'current' : '',
    ]);
    const head = ['implementation', 'contract', 'stage', 'version', 'kind', 'conformance', ''];
    report(options, all.map(recordOf), () => (all.length > 0 ? table(head, rows) : 'Nothing is registered yet.'));
  });
}

export function reportImplementation(options: CommonOptions, implementation: Implementation): void {
  report(options, recordOf(implementation), ({ runtime, limits, conformance, source, program, ...record }) =>
    fields([
      ['Implementation', `${record.id}, a ${implementation.kind}`],
      ['Implements', `${record.verifier_contract_id}, stage ${record.stage_key}, version ${record.version_number}`],
      ['Content hash', record.content_hash],
      ['Runtime', `${runtime.image_ref} (${runtime.image_digest})`],
      ['Entrypoint', JSON.stringify(record.entrypoint)],
      ['Program', program && `${program.filename}, ${program.size_bytes} bytes`],
      ['Harness', Object.keys(pinnedOf(implementation).harness ?? {}).join(', ')],
      [
        'Limits',
        `${limits.vcpu} vCPU, ${limits.memory_mb} MB, ${limits.disk_mb} MB of scratch, ${limits.timeout_seconds} s`,
      ],
      ['Source', Object.values(source).filter(Boolean).join(', ')],
      [
        'Conformance',
        `${conformance.status}: ${conformance.fixtures_passed} of ${conformance.fixtures_total} fixtures`,
      ],
      ...conformance.failures.map((f): [string, string] => [
        '',
        `${f.fixture_key}: expected ${f.expected_result}; ${f.detail}`,
      ]),
      ['Diffed against', conformance.differential_against_implementation_id],
      ['Yanked', record.yanked_at],
    ]),
  );
}

export function show(id: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => reportImplementation(options, await getImplementation(db, id)));
}

export function yank(id: string, options: CommonOptions): Promise<void> {
  return withLedger(options, async (db) => {
    await yankImplementation(db, id);
    reportImplementation(options, await getImplementation(db, id));
  });
}

export function addToCatalogue(name: string, pinned: string, options: CommonOptions): Promise<void> {
  const digest = pinned.replace(/^.*@/, '');
  const flaw =
    RuntimeName.safeParse(name).error?.issues[0]?.message.replace(/^/, 'The name ') ??
    Digest.safeParse(digest).error?.issues[0]?.message.replace(/^/, 'The digest ');
  if (flaw) throw new UsageError(`${flaw}.`);
  return withLedger(options, async (db) => {
    await addRuntime(db, name, digest);
    report(options, { name, digest }, () => `${name} is ${digest}.`);
  });
}
