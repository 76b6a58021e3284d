import { randomBytes } from 'node:crypto';
import { afterAll, describe } from '@jest/globals';
import pg from 'pg';
import type { Db } from '../../src/ledger/db.js';
import { openLedger } from '../../src/ledger/open.js';
import { describeWith, scratchDir } from './parts.js';

/** A PostgreSQL server on which tests may create databases. */
export const postgresUrl = process.env.ASSAY_TEST_POSTGRES_URL;

const opened: Db[] = [];
const databases: string[] = [];

async function administer(statement: string) {
  const client = new pg.Client(postgresUrl);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

afterAll(async () => {
  for (const db of opened) await db.destroy();
  for (const name of databases) await administer(`drop database ${name} with (force)`);
});

/** The URL of a new, empty database, dropped when the test file ends. */
export async function newDatabaseUrl() {
  const name = `assay_${randomBytes(6).toString('hex')}`;
  await administer(`create database ${name}`);
  databases.push(name);
  return new URL(`/${name}`, postgresUrl).href;
}

export async function newLedger(databaseUrl?: string, dataDir = scratchDir()) {
  const db = await openLedger({ dataDir, databaseUrl });
  opened.push(db);
  return db;
}

/** Runs a suite once on SQLite and once on PostgreSQL. */
export function describeOnEachStore(name: string, suite: (open: () => Promise<Db>) => void) {
  describe(`${name} on SQLite`, () => suite(() => newLedger()));
  describeWith('PostgreSQL (ASSAY_TEST_POSTGRES_URL)', postgresUrl, `${name} on PostgreSQL`, () =>
    suite(async () => newLedger(await newDatabaseUrl())),
  );
}
