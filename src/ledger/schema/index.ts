import { randomBytes } from 'node:crypto';
import { type Migration, sql } from 'kysely';
import type { Dialect, Migrating } from './guards.js';
import { createRegistryTables, type RegistryTables } from './registry.js';
import { createRoundTables, type RoundTables } from './rounds.js';
import { createWeightTables, type WeightTables } from './weights.js';

export type Tables = RoundTables & RegistryTables & WeightTables;

export function migrations(dialect: Dialect): Record<string, Migration> {
  return {
    '0001_first': {
      async up(db: Migrating) {
        await createRoundTables(db, dialect);
        await createRegistryTables(db, dialect);
        await createWeightTables(db, dialect);
        await sql`insert into ledger (id, created_at) values (${randomBytes(4).toString('hex')}, ${Date.now()})`.execute(
          db,
        );
      },
    },
  };
}
