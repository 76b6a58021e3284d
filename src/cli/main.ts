#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { codeOf, messageOf, UsageError } from '../rules/errors.js';
import { declareCommands } from './commands.js';

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

// The chain library prints each error that it also throws, which would break the log's JSON lines.
console.error = console.warn = () => {};

const program = new Command('assay').description('A Bittensor subnet validator on Temporal').exitOverride();
declareCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    process.stderr.write(`assay: ${messageOf(error)}\n`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
// The command is done; a socket that some library left open must not keep the process alive.
process.stdout.write('', () => process.exit());
