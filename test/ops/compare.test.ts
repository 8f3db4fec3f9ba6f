import { describe, expect, test } from 'vitest';

import { compare } from '../../lib/index.js';
import { atEachPlace, expectCode, expectSameBits } from '../support/check.js';
import { patterned, randomBits } from '../support/data.js';
import { DTYPES, numbersOf } from '../support/reference.js';

const OPERATORS = Object.entries({
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  // === would tell a bigint from an equal number.
  '==': (a, b) => a >= b && !(a > b),
  '!=': (a, b) => a > b || !(a >= b),
  '>=': (a, b) => a >= b,
  '>': (a, b) => a > b,
});

function referenceMask(length, width, isSet) {
  const words = Math.ceil(width / 32);
  const mask = new Uint32Array((length / width) * words);
  for (let i = 0; i < length; i++) {
    const [word, bit] = [Math.floor(i / width) * words + ((i % width) >> 5), (i % width) % 32];
    if (isSet(i, word, bit)) mask[word] |= 1 << bit;
  }
  return mask;
}

describe.each(DTYPES)('%s', (dtype) => {
  const data = patterned('edges', dtype, 140);
  data.set(randomBits(dtype, 40));
  const numbers = numbersOf(data, dtype);

  test('against any number or bigint, exactly', () => {
    const own = [...new Set(numbers)];
    const whole = own.filter((value) => typeof value === 'bigint' || Number.isInteger(value));
    const values = [
      ...own,
      ...own.map((value) => Number(value) * (1 + 2 ** -52)),
      ...whole.flatMap((value) => [BigInt(value) - 1n, BigInt(value), BigInt(value) + 1n]),
      ...[0, 0.1, NaN, Infinity, 2 ** 63, 2 ** 64, 2n ** 64n, 10n ** 400n].flatMap((v) => [v, -v]),
    ];
    const wrong = OPERATORS.flatMap(([op, holds]) =>
      values
        .filter((value) => {
          const wanted = referenceMask(140, 140, (i) => holds(numbers[i], value));
          return compare(data, op, value, { dtype }).join() !== wanted.join();
        })
        .map((value) => `x ${op} ${value}`),
    );
    expect(wrong).toEqual([]);
  });

  test('against a value and an array, at each place', () => {
    const other = patterned('edges', dtype, 140, 2);
    const others = numbersOf(other, dtype);
    atEachPlace({ data, dtype, width: 70, shift: 1 }, (place, x, layout, where, shape) => {
      const y = place.put(other, dtype, shape);
      for (const [op, holds] of OPERATORS) {
        for (const [value, at] of [
          [y, (i) => others[i]],
          [0, () => 0],
        ]) {
          const wanted = referenceMask(140, 70, (i) => holds(numbers[i], at(i)));
          const mask = place.get(place.run(() => compare(x, op, value, layout)));
          expectSameBits(mask, wanted, `${op} ${where}`);
        }
      }
    });
  });
});

test.for([
  [1, 1],
  [700, 1],
  [90, 31],
  [40, 32],
  [40, 33],
  [3, 1025],
  [3, 2100],
  [1, 20_011],
])(
  '%i rows of %i join another mask, and leave the bits behind the width clear',
  ([rows, width]) => {
    const data = randomBits('int16', rows * width);
    const other = randomBits('uint32', rows * Math.ceil(width / 32), 5);
    const has = (word, bit) => ((other[word] >>> bit) & 1) === 1;
    atEachPlace({ data, dtype: 'int16', width }, (place, x, layout, where) => {
      const given = place.put(other, 'uint32', [rows, other.length / rows]);
      expectSameBits(
        place.get(place.run(() => compare(x, '<', 9, { ...layout, and: given }))),
        referenceMask(data.length, width, (i, word, bit) => data[i] < 9 && has(word, bit)),
        `and ${where}`,
      );
      const out = place.put(other.slice(), 'uint32', [rows, other.length / rows]);
      expectSameBits(
        place.get(place.run(() => compare(x, '<', 9, { ...layout, or: out, out }))),
        referenceMask(data.length, width, (i, word, bit) => data[i] < 9 || has(word, bit)),
        `or, in place, ${where}`,
      );
    });
  },
);

test('two long arrays', () => {
  const [data, other] = [1, 2].map((seed) => patterned('edges', 'float32', 5000, seed));
  atEachPlace({ data, dtype: 'float32', flat: true }, (place, x, _, where) => {
    const y = place.put(other, 'float32', [5000]);
    const wanted = referenceMask(5000, 5000, (i) => data[i] !== other[i]);
    expectSameBits(place.get(place.run(() => compare(x, '!=', y))), wanted, where);
  });
});

test('bad arguments are named', () => {
  const [x, mask] = [new Float32Array(40), new Uint32Array(2)];
  expectCode(() => compare(x, '=', 1), 'ERR_INVALID_ARG_VALUE', /op must be '<' or/);
  expectCode(() => compare(x, '<', '1'), 'ERR_INVALID_ARG_TYPE', /value must be a number, a/);
  expectCode(() => compare(x, '<', new Int32Array(40)), 'ERR_INVALID_ARG_TYPE', /cast/);
  expectCode(() => compare(x, '<', x.slice(1)), 'ERR_INVALID_ARG_VALUE', /40 elements/);
  expectCode(() => compare(x, '<', 1, { and: mask.slice(1) }), 'ERR_INVALID_ARG_VALUE', /2 words/);
  expectCode(
    () => compare(x, '<', 1, { and: mask, or: mask }),
    'ERR_INVALID_ARG_VALUE',
    /only one/,
  );
});
