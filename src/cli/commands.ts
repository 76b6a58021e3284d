import { type Command, Option } from 'commander';
import { command, count, lazy, pairs, reason, reporting } from './define.js';

const role = (): Option => new Option('--role <role>', 'one role only').choices(['validator', 'grader']);

export function declareCommands(assay: Command): void {
  const subnet = (declared: Command): Command =>
    declared
      .option('--miners <n>', 'how many scripted miners', count(1024), 12)
      .option('--problems <file>', 'a problems file to deal from (default: the examples)');

  subnet(reporting(assay, 'demo', 'run a local subnet and a validator together'))
    .option('--rounds <n>', 'exit once this many rounds are scored and their weights applied', count(1_000_000))
    .action(lazy(async () => (await import('./demo.js')).demo));

  subnet(command(assay, 'devnet', 'run the local subnet alone'))
    .requiredOption('--write-config <file>', 'where to write the settings that a validator needs')
    .action(lazy(async () => (await import('./devnet.js')).devnet));

  command(assay, 'run', 'run the validator')
    .addOption(role())
    .option('--dry-run', 'spend real leases, but neither sign nor resend weights')
    .action(lazy(async () => (await import('./run.js')).run));

  reporting(assay, 'grade <file>', "grade a problems file with the validator's grader")
    .option('--all-cases', 'run on after a failed case')
    .action(lazy(async () => (await import('./grade.js')).grade));

  reporting(assay, 'doctor', 'check everything that a validator needs, without spending a lease')
    .addOption(role())
    .option('--pull', 'fetch a pinned image that is missing')
    .action(lazy(async () => (await import('./doctor.js')).doctor));

  reporting(assay, 'status', 'say whether the validator is earning; the exit code follows its health')
    .addOption(role())
    .action(lazy(async () => (await import('./status.js')).status));

  reporting(assay, 'explain <miner>', 'say why a uid or hotkey has its score').action(
    lazy(async () => (await import('./explain.js')).explain),
  );

  const scores = reporting(assay, 'scores', "show each miner's score and weight");
  scores.action(lazy(async () => (await import('./scores.js')).scores));
  reporting(scores, 'import <file>', "take over the history in the reference's validator_scores.json").action(
    lazy(async () => (await import('./scores-file.js')).importFile),
  );
  reporting(scores, 'export <file>', 'write a validator_scores.json that the reference would load').action(
    lazy(async () => (await import('./scores-file.js')).exportFile),
  );

  const rounds = assay.command('rounds').description('inspect, export and replay rounds');
  reporting(rounds, 'list', 'list the latest rounds')
    .option('--limit <n>', 'how many (default: 50, or all with --json)', count(1_000_000))
    .action(lazy(async () => (await import('./rounds-list.js')).list));
  reporting(rounds, 'show <id>', 'show a round, by its number or challenge id').action(
    lazy(async () => (await import('./rounds-show.js')).show),
  );
  reporting(rounds, 'export <id> <file>', "write a round's evidence as one self-contained bundle").action(
    lazy(async () => (await import('./rounds-export.js')).exportRound),
  );
  reporting(rounds, 'replay <file>', 'check a bundle and derive its payments again; exits 1 on any difference').action(
    lazy(async () => (await import('./rounds-replay.js')).replay),
  );
  reporting(rounds, 'regrade <id>', 'show what grading a round again would change')
    .option('--apply', "supersede the round's observations")
    .action(lazy(async () => (await import('./rounds-regrade.js')).regrade));
  command(rounds, 'resume', 'lift a Retry-After pause').action(
    lazy(async () => (await import('./rounds-resume.js')).resume),
  );

  declareVerifierCommands(assay.command('verifier').description('the registry of graders and checkers'));

  command(assay, 'miner', 'run the demo miner').action(lazy(async () => (await import('./miner.js')).miner));
}

function declareVerifierCommands(verifier: Command): void {
  const withFiles = (declared: Command): Command =>
    declared
      .option('--artifact <role=file>', 'the file for an artifact role; repeat it for each', pairs)
      .option('--reference <key=file>', 'the file for a reference key; repeat it for each', pairs);

  reporting(verifier, 'register <dir>', 'register a package, and run its fixtures')
    .option('--runtime <name>', 'another catalogue runtime for its script')
    .action(lazy(async () => (await import('./verifier-conform.js')).register));
  reporting(verifier, 'list', 'list every implementation').action(
    lazy(async () => (await import('./verifier-records.js')).list),
  );
  reporting(verifier, 'show <id>', "show an implementation's record").action(
    lazy(async () => (await import('./verifier-records.js')).show),
  );
  reporting(verifier, 'conform <id>', 'run its fixtures again').action(
    lazy(async () => (await import('./verifier-conform.js')).conform),
  );
  withFiles(reporting(verifier, 'run <contract>', "verify files with a contract's current implementation"))
    .option('--stage <key>', 'which stage, if the contract has several')
    .action(lazy(async () => (await import('./verifier-run.js')).run));
  withFiles(
    reporting(
      verifier,
      'diff <a> <b>',
      'compare two implementations, on files or on stored runs; exits 1 if they disagree',
    ),
  )
    .option('--limit <n>', "how many of each side's latest runs", count(2000), 500)
    .action(lazy(async () => (await import('./verifier-run.js')).diff));
  reporting(verifier, 'yank <id>', 'withdraw an implementation for good; its results stand').action(
    lazy(async () => (await import('./verifier-records.js')).yank),
  );
  reporting(verifier, 'revoke <id>', "revoke an implementation's runs, and regrade the rounds that they scored")
    .requiredOption('--reason <text>', 'why', reason)
    .option('--run <id>', 'only this run; repeat it for more', (id, ids: string[] = []) => [...ids, id])
    .action(lazy(async () => (await import('./verifier-revoke.js')).revoke));
  const fixtures = verifier.command('fixtures').description("a contract's fixtures");
  reporting(fixtures, 'add <contract> <dir>', 'add the fixtures that DIR/fixtures.json lists').action(
    lazy(async () => (await import('./verifier-conform.js')).addFixtures),
  );
  reporting(fixtures, 'retract <contract> <key>', 'withdraw a mistaken fixture for good')
    .requiredOption('--reason <text>', 'why', reason)
    .option('--stage <key>', 'which stage, if the contract has several')
    .action(lazy(async () => (await import('./verifier-conform.js')).retract));
  reporting(
    verifier.command('runtime').description('the catalogue of script runtimes'),
    'add <name> <digest>',
    'name a Python image',
  ).action(lazy(async () => (await import('./verifier-records.js')).addToCatalogue));
}
