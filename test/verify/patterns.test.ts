import { expect, test } from 'vitest';

import { generate } from '../../lib/verify/patterns.js';

test('normal data has the shares of a normal distribution, out to its tails', () => {
  const values = generate('normal', 'float64', 1, 400_000);
  const SHARES_ABOVE = [
    [-2, 0.97725],
    [0, 0.5],
    [1, 0.158655],
    [3.5, 0.000233],
  ];
  for (const [limit, share] of SHARES_ABOVE) {
    const [found, wanted] = [values.filter((x) => x > limit).length, share * values.length];
    expect(Math.abs(found - wanted)).toBeLessThan(6 * Math.sqrt(wanted * (1 - share)));
  }
  expect(new Set(values).size).toBe(values.length);
});

test('a pattern can name its range, or its count of distinct values', () => {
  expect([...new Set(generate('below-3', 'int32', 1, 1000).sort())]).toEqual([0, 1, 2]);
  expect(new Set(generate('7-values', 'float64', 1, 1000)).size).toBe(7);
});
