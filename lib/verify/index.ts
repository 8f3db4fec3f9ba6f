import * as entries from './cases/index.js';
import type { Operation } from './operation.js';

/** The entries by name. */
export const OPERATIONS = new Map<string, Operation>(Object.entries(entries));
