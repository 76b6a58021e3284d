// Helpers for declaring commands. Declarations import no command's code, so that reports start fast.
import { type Command, InvalidArgumentError } from 'commander';

export function command(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--data-dir <dir>', 'where the ledger and all other state live (default: data)')
    .option('--config <file>', 'the settings file (default: .env, if there is one)');
}

export function reporting(parent: Command, usage: string, description: string): Command {
  return command(parent, usage, description).option('--json', 'print only JSON');
}

/** An action that loads its code when it runs. It gets the command's arguments, then its options. */
export function lazy(load: () => Promise<(...args: never[]) => Promise<void>>): (...args: unknown[]) => Promise<void> {
  return async (...args) => {
    const options = (args.at(-1) as Command).optsWithGlobals();
    await (
      await load()
    )(...([...args.slice(0, -2), options] as never[]));
  };
}

export function count(max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 1 to ${max}.`);
  };
}

/** Collects repeated `NAME=VALUE` options. */
export function pairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value || Object.hasOwn(earlier, name))
    throw new InvalidArgumentError('It must be NAME=FILE, once for each name.');
  return { ...earlier, [name]: value };
}

export function reason(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('It must say why.');
}
