// Shapes and seeded inputs for the tests of top-k and the sorts.
import fc from 'fast-check';

import { PATTERN_NAMES, patterned, range } from './data.js';
import { underSlowTool } from './devices.js';

export const settings = {
  seed: Number(process.env.HIPSORT_TEST_SEED ?? 2026),
  numRuns: underSlowTool ? 6 : 30,
};

const shapes = fc.oneof(
  fc.tuple(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 70 })),
  fc.tuple(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 2500 })),
  fc.tuple(fc.integer({ min: 1, max: 2 }), fc.integer({ min: 2500, max: 25_000 })),
);

export const cases = fc.record({
  shape: shapes,
  pattern: fc.constantFrom(...PATTERN_NAMES),
  seed: fc.nat(),
  shift: fc.nat(3),
  reversed: fc.boolean(),
  nan: fc.constantFrom(undefined, 'last'),
});

export function inputOf(dtype, { shape: [rows, width], pattern, seed, shift }) {
  return { data: patterned(pattern, dtype, rows * width, seed), dtype, width, shift };
}

/** Widths around each power of two, a model's, and very many rows. */
export const EDGE_SHAPES = [
  ...[...new Set(range(20, 1).flatMap((j) => [2 ** j - 1, 2 ** j, 2 ** j + 1])), 8800, 151_936].map(
    (width) => [1, width],
  ),
  [256, 1025],
  [65_536, 2],
  [70_000, 33],
];
