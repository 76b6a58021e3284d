import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import type { z } from 'zod';
import { messageOf, UsageError } from '../rules/errors.js';
import { type Settings, SettingsSchema } from './schema.js';

export type Values = Record<string, string | undefined>;

/** The environment under the settings file, which wins, as it does under the reference's start script. */
export function readValues(configFile: string | undefined, environment: Values = process.env): Values {
  const path = configFile ?? '.env';
  if (configFile === undefined && !existsSync(path)) return environment;
  try {
    return { ...environment, ...parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))) };
  } catch (error) {
    throw new UsageError(`Cannot read the settings in ${path} as UTF-8 text: ${messageOf(error)}`);
  }
}

/** An empty value counts as unset. Errors name keys and never quote values, which may be secret. */
export function parseValues<S extends z.ZodType>(schema: S, values: Values): z.output<S> {
  const given = Object.entries(values).map(([key, value]) => [key, value?.trim() || undefined]);
  const parsed = schema.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  throw new UsageError(parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`).join('\n'));
}

export function parseSettings(values: Values): Settings {
  return parseValues(SettingsSchema, values);
}
