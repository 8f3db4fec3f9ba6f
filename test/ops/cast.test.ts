import { describe, expect, test } from 'vitest';

import { cast } from '../../lib/index.js';
import { atEachPlace, everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { patterned, range } from '../support/data.js';
import { bitsOf, CLASSES, DTYPES, numbersOf } from '../support/reference.js';

const FLOATS = { float16: [5, 10], bfloat16: [8, 7], float32: [8, 23], float64: [11, 52] };
const SCALE = 1074n;

/** The magnitude of a finite number, times 2^1074. */
function scaled(value) {
  if (typeof value === 'bigint') return (value < 0n ? -value : value) << SCALE;
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(value)).buffer);
  const exponent = bits >> 52n;
  return exponent === 0n ? bits : (BigInt.asUintN(52, bits) | (1n << 52n)) << (exponent - 1n);
}

/** The bits of the nearest float, in integer arithmetic. */
function nearestBits(value, dtype) {
  const [exponentBits, fractionBits] = FLOATS[dtype].map(BigInt);
  const infinity = ((1n << exponentBits) - 1n) << fractionBits;
  if (Number.isNaN(value)) return infinity | (1n << (fractionBits - 1n));
  const sign = value < 0 || Object.is(value, -0) ? 1n << (exponentBits + fractionBits) : 0n;
  if (value === Infinity || value === -Infinity) return sign | infinity;
  const exact = scaled(value);
  const leastStep = SCALE + 2n - (1n << (exponentBits - 1n)) - fractionBits;
  const ownStep = BigInt(exact.toString(2).length) - 1n - fractionBits;
  const step = ownStep > leastStep ? ownStep : leastStep;
  const twiceRest = 2n * (exact % (1n << step));
  let steps = exact >> step;
  if (twiceRest > 1n << step || (twiceRest === 1n << step && steps % 2n === 1n)) steps++;
  const bits = ((step - leastStep) << fractionBits) + steps;
  return sign | (bits < infinity ? bits : infinity);
}

/** Undefined if it doesn't fit. */
function referenceBits(value, dtype) {
  if (dtype in FLOATS) return nearestBits(value, dtype);
  if (typeof value === 'number' && !Number.isFinite(value)) return undefined;
  const whole = typeof value === 'bigint' ? value : BigInt(Math.trunc(value));
  const size = 8 * CLASSES[dtype].BYTES_PER_ELEMENT;
  const wrapped = dtype.startsWith('u') ? BigInt.asUintN(size, whole) : BigInt.asIntN(size, whole);
  return wrapped === whole ? BigInt.asUintN(size, whole) : undefined;
}

function fromBits(dtype, list) {
  const data = new CLASSES[dtype](list.length);
  bitsOf(data).set(list.map(data.BYTES_PER_ELEMENT === 8 ? BigInt : Number));
  return data;
}

/** Each integer type's limits, halfway points of each float type, and the neighbours of both. */
function hardValues(dtype) {
  const powers = [7n, 8n, 15n, 16n, 31n, 32n, 60n, 63n, 64n].map((bits) => 1n << bits);
  const halfways = powers.flatMap((power) =>
    [8n, 11n, 24n, 53n].flatMap((bits) => [power + (power >> bits), power + 3n * (power >> bits)]),
  );
  const small = [0.5, 1, 2 ** -25, 3 * 2 ** -25, 2 ** -14, 2 ** -134, 2 ** -150, 65_520, 129];
  const centres = [...powers, ...halfways, ...small]
    .flatMap((value) => [value, -value])
    .map((value) => referenceBits(value, dtype))
    .filter((bits) => bits !== undefined);
  const patterns = ['random', 'edges'].flatMap((name) => [...bitsOf(patterned(name, dtype, 100))]);
  const near = new Set(centres.flatMap((bits) => [bits - 1n, bits, bits + 1n]));
  return fromBits(dtype, [...near, ...patterns]);
}

describe.each(DTYPES)('from %s', (from) => {
  const hard = hardValues(from);
  const values = [...numbersOf(hard, from)];

  test.for(DTYPES)('to %s', (to) => {
    const wanted =
      from === to ? [...bitsOf(hard)] : values.map((value) => referenceBits(value, to));
    const fitting = range(hard.length).filter((i) => wanted[i] !== undefined);
    const pickOf = (list, dtype) =>
      fromBits(
        dtype,
        fitting.map((i) => list[i]),
      );
    const data = pickOf(bitsOf(hard), from);
    atEachPlace({ data, dtype: from, flat: true }, (place, x, layout, where) => {
      expectSameBits(place.get(place.run(() => cast(x, to, layout))), pickOf(wanted, to), where);
    });
    const accepted = values.filter((_, i) => {
      if (wanted[i] !== undefined) return false;
      try {
        return cast(hard.subarray(i, i + 1), to, { dtype: from });
      } catch (error) {
        return error.code !== 'ERR_OUT_OF_RANGE';
      }
    });
    expect(accepted).toEqual([]);
  });
});

test.for(everyPlace())('a value that does not fit is named, on $name', (place) => {
  for (const bad of [NaN, 128, -Infinity]) {
    const x = place.put(Float32Array.of(1, bad, -128.9), 'float32', [3]);
    const call = () => place.get(place.run(() => cast(x, 'int8')));
    expectCode(call, 'ERR_OUT_OF_RANGE', /x\[1\] is NaN or doesn't fit int8/);
  }
  place.release();
});

test('a long array, whose last value does not fit a narrower type', () => {
  const data = Int32Array.from(range(5000));
  atEachPlace({ data, dtype: 'int32', flat: true, shift: 1 }, (place, x) => {
    expectSameBits(place.get(place.run(() => cast(x, 'float64'))), Float64Array.from(data));
    const y = place.put(data.with(4999, 2 ** 15), 'int32', [5000]);
    expectCode(
      () => place.get(cast(y, 'int16')),
      'ERR_OUT_OF_RANGE',
      /x\[4999\] doesn't fit int16/,
    );
  });
});

test('a failed cast of a typed array leaves out as it was', () => {
  const out = Uint8Array.of(7, 7);
  expectCode(() => cast(Int32Array.of(1, -1), 'uint8', { out }), 'ERR_OUT_OF_RANGE');
  expect([...out]).toEqual([7, 7]);
  expect([...cast(Int32Array.of(1, 2), 'uint8', { out })]).toEqual([1, 2]);
});
