import fc from 'fast-check';
import { describe, test } from 'vitest';

import { expectArgsort, expectSort, expectSortPairs, expectTopk } from '../support/check.js';
import { PATTERN_NAMES, patterned } from '../support/data.js';
import { underSlowTool } from '../support/devices.js';
import { DTYPES } from '../support/reference.js';

const settings = {
  seed: Number(process.env.HIPSORT_TEST_SEED ?? 2026),
  numRuns: underSlowTool ? 6 : 30,
};

const shapes = fc.oneof(
  fc.tuple(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 70 })),
  fc.tuple(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 2500 })),
  fc.tuple(fc.integer({ min: 1, max: 2 }), fc.integer({ min: 2500, max: 25_000 })),
);

const cases = fc.record({
  shape: shapes,
  pattern: fc.constantFrom(...PATTERN_NAMES),
  seed: fc.nat(),
  shift: fc.nat(3),
  reversed: fc.boolean(),
  nan: fc.constantFrom(undefined, 'last'),
});

function inputOf(dtype, { shape: [rows, width], pattern, seed, shift }) {
  return { data: patterned(pattern, dtype, rows * width, seed), dtype, width, shift };
}

describe.each(DTYPES)('%s agrees with the reference', (dtype) => {
  test('topk', () => {
    const check = (given, anyK, smallK, sorted) => {
      const width = given.shape[1];
      const ks = [anyK % (width + 1), Math.min(smallK, width)];
      expectTopk(inputOf(dtype, given), ks, { largest: given.reversed, nan: given.nan, sorted });
    };
    fc.assert(fc.property(cases, fc.nat(), fc.nat(70), fc.boolean(), check), settings);
  });

  test('argsort, sort and sortPairs', () => {
    const check = (given, valueDtype) => {
      const input = inputOf(dtype, given);
      const options = { descending: given.reversed, nan: given.nan };
      expectArgsort(input, options);
      expectSort(input, options);
      expectSortPairs(input, valueDtype, options);
    };
    fc.assert(fc.property(cases, fc.constantFrom(...DTYPES), check), settings);
  });
});
