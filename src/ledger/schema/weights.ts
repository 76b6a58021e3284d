import type { Dialect, Migrating } from './guards.js';

export type WeightTables = object;

export async function createWeightTables(_db: Migrating, _dialect: Dialect): Promise<void> {}
