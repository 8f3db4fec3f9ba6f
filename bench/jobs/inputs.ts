// What several groups of jobs share.
import { Tensor } from '../../lib/verify/inputs.js';
import type { Pattern } from '../../lib/verify/patterns.js';
import type { Script } from '../job.js';

/** The patterns that a selection's or a sort's worst case is taken from. */
// prettier-ignore
export const HOSTILE_PATTERNS: readonly Pattern[] = [
  'uniform', 'ascending', 'descending', 'equal', 'few', 'exponent', 'masked',
];

/** What JavaScript does quickest on a few elements. */
export const SORT_OF_A_COPY: Script = {
  name: 'a sort of a copy',
  run: ({ values }: Tensor) => values.slice().sort(),
};

/** The option that cuts a flat copy of `x` where its rows end. */
export function evenSegments({ rows, width }: Tensor): { offsets: Tensor } {
  return { offsets: new Tensor(Int32Array.from({ length: rows + 1 }, (_, row) => row * width)) };
}

/** 2^24 elements in rows of each of three widths. */
export const THREE_WIDTHS = [32, 1024, 65_536].map((width) => ({ rows: 2 ** 24 / width, width }));
