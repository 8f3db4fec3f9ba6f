// Runs an operation on typed arrays and on every device, and compares each with the reference.
import { expect } from 'vitest';

import { argsort, sort, sortPairs, topk } from '../../lib/index.js';
import { randomBits } from './data.js';
import { devices } from './devices.js';
import { bitsOf, leading, referenceArgsort, referenceGather, referenceSort } from './reference.js';

function bytesOf(data) {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

export function expectSameBits(actual, expected, what = 'the result') {
  expect(actual.length, `the length of ${what}`).toBe(expected.length);
  if (bytesOf(actual).equals(bytesOf(expected))) return;
  const wanted = bitsOf(expected);
  const at = bitsOf(actual).findIndex((bits, i) => bits !== wanted[i]);
  expect.fail(`${what} has ${actual[at]} at ${at} of ${actual.length}, not ${expected[at]}`);
}

export function expectCode(call, code, message = /./) {
  const Class =
    { ERR_OUT_OF_RANGE: 'RangeError' }[code] ?? (/ARG/.test(code) ? 'TypeError' : 'HipsortError');
  expect(call).toThrow(
    expect.objectContaining({ code, name: Class, message: expect.stringMatching(message) }),
  );
}

/** A place puts arrays where an operation will run, and gets its results back. */
const host = {
  name: 'typed arrays',
  put: (data) => data,
  options: (dtype, shape) => ({ dtype, shape }),
  run: (call) => call(),
  get: (data) => data,
  release() {},
};

/** `shift` starts the array that many elements into an allocation, off the vectors' alignment. */
export function placeOn(device, shift = 0) {
  const owned = [];
  const own = (array) => (owned.push(array), array);
  return {
    name: device.id,
    put(data, dtype, shape) {
      const whole = own(device.alloc(dtype, [data.length + shift]));
      whole.write(data, shift);
      return own(own(whole.slice(shift)).reshape(shape));
    },
    options: () => ({}),
    run: (call) => call(),
    get: (array) => own(array).downloadSync(),
    release: () => owned.splice(0).forEach((array) => array.dispose()),
  };
}

/** Records each call, and launches it twice: on reversed inputs, and then on the real ones. */
export function recordedOn(device, shift = 0) {
  const place = placeOn(device, shift);
  const inputs = new Map();
  return {
    ...place,
    name: `${device.id}, recorded`,
    put(data, dtype, shape) {
      const array = place.put(data, dtype, shape);
      inputs.set(array, data);
      return array;
    },
    run(call) {
      let result;
      inputs.forEach((data, array) => array.write(data.toReversed()));
      using graph = device.record(() => (result = call()));
      graph.launch();
      inputs.forEach((data, array) => array.write(data));
      graph.launch();
      return result;
    },
    release() {
      inputs.clear();
      place.release();
    },
  };
}

/** HIPSORT_TEST_PLACES=queued or recorded halves a run under a slow tool. */
export function everyPlace(shift = 0) {
  const only = process.env.HIPSORT_TEST_PLACES;
  return [
    host,
    ...(only === 'recorded' ? [] : devices.map((device) => placeOn(device, shift))),
    ...(only === 'queued' ? [] : devices.map((device) => recordedOn(device, shift))),
  ];
}

/** `input` is `{ data, dtype, width, places?, shift?, flat? }`. */
export function atEachPlace(input, check) {
  const { data, dtype, width = data.length, shift } = input;
  const shape = input.flat ? [width] : [width === 0 ? 0 : data.length / width, width];
  const before = Buffer.from(bytesOf(data));
  for (const place of input.places ?? everyPlace(shift)) {
    const x = place.put(data, dtype, shape);
    check(
      place,
      x,
      place.options(dtype, shape),
      `on ${place.name}, ${dtype} [${shape.join(', ')}]`,
      shape,
    );
    expect(bytesOf(place.get(x)).equals(before), 'the input is unchanged').toBe(true);
    place.release();
  }
}

export function sortedWithinRows(indices, k) {
  const sorted = indices.slice();
  for (let start = 0; start < sorted.length; start += k) sorted.subarray(start, start + k).sort();
  return sorted;
}

export function expectTopk(input, ks, options = {}) {
  const { data, dtype, width = data.length } = input;
  const counted = options.width ?? width;
  const order = referenceArgsort(leading(data, width, counted), dtype, counted, {
    descending: options.largest ?? true,
    nan: options.nan,
  });
  atEachPlace(input, (place, x, layout, where) => {
    for (const k of ks) {
      const what = `top-${k} ${where}`;
      const best = place.run(() => topk(x, k, { ...layout, ...options }));
      const indices = place.get(best.indices);
      if (options.sorted === false) {
        const wanted = sortedWithinRows(leading(order, counted, k), k);
        expectSameBits(sortedWithinRows(indices, k), wanted, `the set of ${what}`);
        const again = place.run(() => topk(x, k, { ...layout, ...options }));
        expectSameBits(place.get(again.indices), indices, `a repeat of ${what}`);
        place.get(again.values);
      } else {
        expectSameBits(indices, leading(order, counted, k), `the indices of ${what}`);
      }
      expectSameBits(place.get(best.values), referenceGather(data, width, indices, k), what);
    }
  });
}

export function expectArgsort(input, options = {}) {
  const { data, dtype, width = data.length } = input;
  const order = referenceArgsort(data, dtype, width, options);
  atEachPlace(input, (place, x, layout, where) => {
    expectSameBits(
      place.get(place.run(() => argsort(x, { ...layout, ...options }))),
      order,
      `argsort ${where}`,
    );
  });
}

export function expectSort(input, options = {}) {
  const { data, dtype, width = data.length } = input;
  const sorted = referenceSort(data, dtype, width, options);
  atEachPlace(input, (place, x, layout, where, shape) => {
    expectSameBits(
      place.get(place.run(() => sort(x, { ...layout, ...options }))),
      sorted,
      `sort ${where}`,
    );
    const copy = place.put(data.slice(), dtype, shape);
    expect(place.run(() => sort(copy, { ...layout, ...options, out: copy }))).toBe(copy);
    expectSameBits(place.get(copy), sorted, `sort in place ${where}`);
  });
}

export function expectSortPairs(input, valueDtype, options = {}) {
  const { data, dtype, width = data.length } = input;
  const order = referenceArgsort(data, dtype, width, options);
  const payload = randomBits(valueDtype, data.length, 99);
  const [keys, values] = [data, payload].map((from) => referenceGather(from, width, order, width));
  atEachPlace(input, (place, x, layout, where, shape) => {
    const given = { ...layout, ...options, valueDtype };
    const carried = place.put(payload, valueDtype, shape);
    const pairs = place.run(() => sortPairs(x, carried, given));
    expectSameBits(place.get(pairs.keys), keys, `the keys of sortPairs ${where}`);
    expectSameBits(place.get(pairs.values), values, `the values of sortPairs ${where}`);
  });
}
