import { type Command, Option } from 'commander';
import { command, count, lazy, reporting } from './define.js';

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
  command(rounds, 'resume', 'lift a Retry-After pause').action(
    lazy(async () => (await import('./rounds-resume.js')).resume),
  );
}
