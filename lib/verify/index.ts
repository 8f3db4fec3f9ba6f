import * as entries from './cases/index.js';
import type { OperationSpec } from './operation.js';

/** Every public operation by name, with its reference, the doctor's cases and its workload. */
export const OPERATIONS = new Map<string, OperationSpec>(Object.entries(entries));
