// Good calls of each operation, which between them use every option. ops/junk.test.ts spoils each
// of their parts in turn. An entry gives a list of argument lists, or a promise of one.
import { ARRAY_EXAMPLES } from './arrays.js';
import { SAMPLING_EXAMPLES } from './sampling.js';
import { TABLE_EXAMPLES } from './tables.js';

export const EXAMPLES = { ...ARRAY_EXAMPLES, ...SAMPLING_EXAMPLES, ...TABLE_EXAMPLES };
