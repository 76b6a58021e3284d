import { chmodSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Dialect as Driver, Kysely, Migrator, PostgresDialect, SqliteAdapter, SqliteDialect } from 'kysely';
import { messageOf, UsageError } from '../rules/errors.js';
import type { Db } from './db.js';
import { migrations, type Tables } from './schema/index.js';

export interface LedgerPlace {
  dataDir: string;
  /** PostgreSQL, instead of a SQLite file in the data directory. */
  databaseUrl?: string | undefined;
}

export const ledgerFile = (dataDir: string): string => join(dataDir, 'ledger.sqlite');

/** Opens the ledger, creating or migrating it as needed. Close it with `destroy`. */
export async function openLedger({ dataDir, databaseUrl }: LedgerPlace): Promise<Db> {
  const db = new Kysely<Tables>({ dialect: await (databaseUrl ? postgres(databaseUrl) : sqlite(dataDir)) });
  const known = migrations(databaseUrl ? 'postgres' : 'sqlite');
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => known } }).migrateToLatest();
  if (!error) return db;
  await db.destroy();
  if (databaseUrl) throw new Error(`Cannot open the ledger at DATABASE_URL: ${messageOf(error)}`);
  throw damaged(ledgerFile(dataDir), messageOf(error));
}

const damaged = (file: string, cause: string): UsageError =>
  new UsageError(`Cannot open the ledger ${file}: ${cause}. It was not changed; if it is damaged, restore a backup.`);

async function sqlite(dataDir: string): Promise<Driver> {
  const { default: Database } = await import('better-sqlite3');
  const file = ledgerFile(dataDir);
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  // SQLite would pad a cut file with zeros and carry on.
  if (existsSync(file) && statSync(file).size % 512 !== 0) throw damaged(file, 'it is cut short');
  const dialect = new SqliteDialect({
    async database() {
      const database = new Database(file, { timeout: 30_000 });
      // It holds hidden cases and miners' code, and its folder may be one that anyone can read.
      chmodSync(file, 0o600);
      database.pragma('journal_mode = WAL');
      // A frozen set must outlive a power cut, or it could be committed twice.
      database.pragma('synchronous = FULL');
      return database;
    },
  });
  dialect.createAdapter = () => new AtomicSqliteAdapter();
  return dialect;
}

/** SQLite can roll back schema changes, though Kysely assumes not. A kill must never leave half a migration. */
class AtomicSqliteAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

async function postgres(connectionString: string): Promise<Driver> {
  const { default: pg } = await import('pg');
  const types = new pg.TypeOverrides();
  // Times, blocks and counts all fit a double.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString,
    types,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    // A host that vanishes inside a transaction must not keep the write lock.
    idle_in_transaction_session_timeout: 30_000,
  });
  // A broken connection fails its query, and the pool replaces it.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return new PostgresDialect({ pool });
}
