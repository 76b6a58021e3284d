import { type Kysely, sql } from 'kysely';

export type Dialect = 'sqlite' | 'postgres';

/** What a migration works on: tables as they were then, not as the code types them now. */
export type Migrating = Kysely<unknown>;

export interface Guard {
  name: string;
  table: string;
  on: 'insert' | 'update' | 'delete';
  /** A condition on `old` and `new`. Without one, every such change is refused. */
  when?: string;
  message: string;
}

/** Makes the store itself refuse a change, so that no bug or stray query can make it. */
export async function refuse(db: Migrating, dialect: Dialect, guard: Guard): Promise<void> {
  const { name, table, on, when = 'true', message } = guard;
  const trigger = `create trigger ${name} before ${on} on ${table} for each row`;
  const statements =
    dialect === 'sqlite'
      ? [`${trigger} when ${when} begin select raise(abort, '${message}'); end`]
      : [
          `create function ${name}() returns trigger language plpgsql as $$ begin
             if ${when} then raise exception '${message}'; end if;
             return ${on === 'delete' ? 'old' : 'new'};
           end $$`,
          `${trigger} execute function ${name}()`,
        ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

/** True when an update changes any of these columns. */
export const changes = (columns: string[]): string =>
  columns.map((column) => `old.${column} is distinct from new.${column}`).join(' or ');

/** True when an update changes any of these columns after it was first set. */
export const rewrites = (columns: string[]): string =>
  columns.map((column) => `(old.${column} is not null and ${changes([column])})`).join(' or ');

export async function appendOnly(db: Migrating, dialect: Dialect, table: string): Promise<void> {
  for (const on of ['update', 'delete'] as const) {
    await refuse(db, dialect, { name: `${table}_no_${on}`, table, on, message: `${table} are append-only` });
  }
}

/** Runs statements written in the SQL that both dialects share, separated by semicolons. */
export async function execute(db: Migrating, script: string): Promise<void> {
  for (const statement of script.split(';').filter((text) => text.trim())) await sql.raw(statement).execute(db);
}
