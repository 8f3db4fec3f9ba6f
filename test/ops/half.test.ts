import { describe, expect, test } from 'vitest';

import { fromHalfBits, toHalfBits } from '../../lib/index.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { bitsOf } from '../support/reference.js';

const FRACTION_BITS = { float16: 10, bfloat16: 7 };

/** By the definition. The references decode with `fromHalfBits`, so they rest on this file's tests. */
function halfValue(bits, dtype) {
  const fractions = 2 ** FRACTION_BITS[dtype];
  const topExponent = 0x8000 / fractions - 1;
  const exponent = Math.floor((bits & 0x7fff) / fractions);
  const fraction = (bits % fractions) / fractions;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === topExponent) return fraction ? NaN : sign * Infinity;
  const scale = 2 ** (Math.max(exponent, 1) - (topExponent - 1) / 2);
  return sign * (exponent ? 1 + fraction : fraction) * scale;
}

const ALL = new Uint16Array(65_536).map((_, i) => i);

describe.each([
  ['float16', 0x7c00],
  ['bfloat16', 0x7f80],
])('%s', (dtype, infinity) => {
  test('every pattern has its value, and converts back', () => {
    const values = fromHalfBits(ALL, dtype);
    expect([...values]).toEqual(Array.from(ALL, (bits) => halfValue(bits, dtype)));
    expect([...fromHalfBits(toHalfBits(values, dtype), dtype)]).toEqual([...values]);
  });

  test('rounds to the nearest, and a tie to the even one', () => {
    const lower = ALL.subarray(0, infinity);
    const step = (bits) =>
      halfValue(Math.min(bits + 1, infinity - 1), dtype) -
      halfValue(Math.min(bits, infinity - 2), dtype);
    const ties = Float32Array.from(lower, (bits) => halfValue(bits, dtype) + step(bits) / 2);
    const nudged = (ulps) => new Float32Array(bitsOf(ties).map((bits) => bits + ulps).buffer);
    expectSameBits(
      toHalfBits(ties, dtype),
      lower.map((bits) => bits + (bits % 2)),
    );
    expectSameBits(toHalfBits(nudged(-1), dtype), lower);
    expectSameBits(
      toHalfBits(nudged(1), dtype),
      lower.map((bits) => bits + 1),
    );
  });
});

test('wrong arguments are refused', () => {
  expectCode(() => toHalfBits(new Float64Array(1), 'float16'), 'ERR_INVALID_ARG_TYPE');
  expectCode(() => fromHalfBits(ALL, 'half'), 'ERR_INVALID_ARG_VALUE');
});
