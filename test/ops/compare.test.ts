import { describe, expect, test } from 'vitest';

import { compare } from '../../lib/index.js';
import { referenceCompare } from '../../lib/verify/reference/columns.js';
import { atEachPlace, expectCode, expectSameBits } from '../support/check.js';
import { patterned, randomBits } from '../support/data.js';
import { DTYPES, inRows, numbersOf } from '../support/reference.js';

const OPERATORS = ['<', '<=', '==', '!=', '>=', '>'];

describe.each(DTYPES)('%s', (dtype) => {
  const data = patterned('edges', dtype, 140);
  data.set(randomBits(dtype, 40));
  const numbers = numbersOf(data, dtype);

  test('against any number or bigint, exactly', () => {
    const own = [...new Set<number | bigint>(numbers)];
    const whole = own.filter((value) => typeof value === 'bigint' || Number.isInteger(value));
    const values = [
      ...own,
      ...own.map((value) => Number(value) * (1 + 2 ** -52)),
      ...whole.flatMap((value) => [BigInt(value) - 1n, BigInt(value), BigInt(value) + 1n]),
      ...[0, 0.1, NaN, Infinity, 2 ** 63, 2 ** 64, 2n ** 64n, 10n ** 400n].flatMap((v) => [v, -v]),
    ];
    const wrong = OPERATORS.flatMap((op) =>
      values
        .filter((value) => {
          const wanted = referenceCompare(inRows(numbers, 140), op, value, {});
          return compare(data, op, value, { dtype }).join() !== wanted.join();
        })
        .map((value) => `x ${op} ${value}`),
    );
    expect(wrong).toEqual([]);
  });

  test('against a value and an array, at each place', () => {
    const other = patterned('edges', dtype, 140, 2);
    atEachPlace({ data, dtype, width: 70, shift: 1 }, (place, x, layout, where, shape) => {
      const y = place.put(other, dtype, shape);
      for (const op of OPERATORS) {
        for (const [value, meant] of [
          [y, inRows(other, 70, dtype)],
          [0, 0],
        ]) {
          const wanted = referenceCompare(inRows(numbers, 70), op, meant, {});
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
    const joinedBy = (how) =>
      referenceCompare(inRows(data, width), '<', 9, { [how]: inRows(other, other.length / rows) });
    atEachPlace({ data, dtype: 'int16', width }, (place, x, layout, where) => {
      const given = place.put(other, 'uint32', [rows, other.length / rows]);
      expectSameBits(
        place.get(place.run(() => compare(x, '<', 9, { ...layout, and: given }))),
        joinedBy('and'),
        `and ${where}`,
      );
      const out = place.put(other.slice(), 'uint32', [rows, other.length / rows]);
      expectSameBits(
        place.get(place.run(() => compare(x, '<', 9, { ...layout, or: out, out }))),
        joinedBy('or'),
        `or, in place, ${where}`,
      );
    });
  },
);

test('two long arrays', () => {
  const [data, other] = [1, 2].map((seed) => patterned('edges', 'float32', 5000, seed));
  atEachPlace({ data, dtype: 'float32', flat: true }, (place, x, _, where) => {
    const y = place.put(other, 'float32', [5000]);
    const wanted = referenceCompare(inRows(data, 5000), '!=', inRows(other, 5000), {});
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
