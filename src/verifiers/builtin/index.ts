import type { Language } from '../../protocol/messages.js';
import type { Builtin } from './builtin.js';
import { python } from './python.js';
import { rust } from './rust.js';

export type Builtins = Record<Language, Builtin>;

export const BUILTINS: Builtins = { python, rust };

export const builtinOf = (contractId: string): Builtin | undefined =>
  Object.values(BUILTINS).find((builtin) => builtin.contractId === contractId);
