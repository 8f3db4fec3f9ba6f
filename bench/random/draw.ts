// Draws cases from a seed, evenly in the logarithms of their sizes.
import { createHash } from 'node:crypto';

import type { Case } from '../../lib/cli/bench/report.js';
import type { DType } from '../../lib/common/dtype.js';
import { titleOf, type Kind } from './kinds.js';

const FEWEST_ELEMENTS = 2 ** 10;
export const MOST_ELEMENTS = { gpu: 2 ** 25, cpu: 2 ** 22 };
/** A sampler holds a request for each row. */
const MOST_SAMPLED_ROWS = 1024;

/** NumPy has no bfloat16, and emulates float16, which would flatter us. */
const NUMPY_TYPES: readonly DType[] = ['float32', 'float64', 'int32', 'int64'];
const PEER_TYPES = { cpu: NUMPY_TYPES, gpu: [...NUMPY_TYPES, 'float16', 'bfloat16'] as const };

/** Each case depends only on its own number and kind, so a part of a run has the same cases. */
export function drawCase(kind: Kind, place: 'gpu' | 'cpu', seed: number, number: number): Case {
  const uniform = (what: string): number =>
    createHash('sha256')
      .update([seed, titleOf(kind), number, what].join())
      .digest()
      .readUInt32LE() /
    2 ** 32;
  const between = (what: string, least: number, most: number): number =>
    Math.floor(least * ((most + 1) / least) ** uniform(what));

  const { op, variant, layout, mostK, tied, bits = 1 } = kind;
  const size = Math.floor(between('size', FEWEST_ELEMENTS, MOST_ELEMENTS[place]) / bits);
  const narrowest = /^(next|verify)$/.test(op)
    ? Math.max(2, Math.ceil(size / MOST_SAMPLED_ROWS))
    : 2;
  // Embeddings have some thousands of dimensions at most.
  const widest = /^(scores|nearest)$/.test(op)
    ? Math.min(size >> 1, 4096)
    : layout
      ? size >> 1
      : size;
  const width = layout === 'flat' ? size : between('width', narrowest, widest);
  const rows = Math.floor(size / width);
  const usual =
    kind.dtypes?.filter((dtype) => PEER_TYPES[place].includes(dtype)) ?? PEER_TYPES[place];
  const dtypes = usual.length > 0 ? usual : kind.dtypes!;
  return {
    op,
    ...(variant && { variant }),
    dtype: dtypes[Math.floor(uniform('dtype') * dtypes.length)]!,
    rows,
    width,
    k: mostK ? between('k', 1, Math.min(mostK, op === 'nearest' ? rows : width)) : null,
    sorted: true,
    data: tied ? `${between('values', 2, size)}-values` : 'normal',
  };
}
