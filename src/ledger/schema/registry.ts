import type { Dialect, Migrating } from './guards.js';

export type RegistryTables = object;

export async function createRegistryTables(_db: Migrating, _dialect: Dialect): Promise<void> {}
