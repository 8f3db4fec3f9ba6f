import { expect, test } from 'vitest';

import { quantile } from '../../lib/index.js';
import { referenceQuantile } from '../../lib/verify/reference/quantile.js';
import { atEachPlace, expectCode } from '../support/check.js';
import {
  finiteFloats,
  mixedLengths,
  offsetsOf,
  patterned,
  randomBits,
  range,
} from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { DTYPES, inRows } from '../support/reference.js';

const METHODS = ['linear', 'lower', 'higher', 'nearest'];

function expectQuantiles(input, qs, optionsList) {
  const { data, dtype, width = data.length, offsets } = input;
  const rows = inRows(data, width, dtype);
  const wanted = new Map(
    optionsList.map((own) => [own, referenceQuantile(rows, qs, { ...own, offsets })]),
  );
  atEachPlace(input, (place, x, layout, where) => {
    for (const options of optionsList) {
      const found = place.get(place.run(() => quantile(x, qs, { ...layout, ...options, offsets })));
      expect([...found], `${JSON.stringify(options)} ${where}`).toEqual(wanted.get(options));
      const nans = new BigUint64Array(found.buffer).filter((_, i) => Number.isNaN(found[i]));
      expect(nans.every((bits) => bits === 0x7ff8n << 48n)).toBe(true);
    }
  });
}

test('gives what NumPy does', () => {
  const x = Float32Array.of(10, 7, 4, 3, 2, 1);
  const each = METHODS.map((method) => [...quantile(x, [0.1, 0.5, 0.7], { method })]);
  expect(each).toEqual([
    [1.5, 3.5, 5.5],
    [1, 3, 4],
    [2, 4, 7],
    [1, 3, 7],
  ]);
});

test('lies between its neighbours, even if they are infinite or far apart', () => {
  const data = Float64Array.of(-Infinity, 3, -1e308, 1e308, 3, Infinity, Infinity, -Infinity);
  atEachPlace({ data, dtype: 'float64', width: 2 }, (place, x, layout) => {
    expect([...place.get(place.run(() => quantile(x, [0.5, 0.75], layout)))]).toEqual(
      [
        [-Infinity, -Infinity],
        [0, 5e307],
        [Infinity, Infinity],
        [0, Infinity],
      ].flat(),
    );
  });
});

test.for(DTYPES)('of short %s rows, by each method', (dtype) => {
  const options = [{}, ...METHODS.map((method) => ({ method, nan: 'omit' }))];
  const data = patterned('edges', dtype, 40 * 6);
  data.set(randomBits(dtype, 60));
  expectQuantiles({ data, dtype, width: 6 }, [0, 0.1, 0.3, 0.5, 0.99, 1], options);
});

test.for(['int8', 'float16', 'float32', 'uint64'])(
  'so many of %s rows that they are sorted',
  (dtype) => {
    const data = patterned('edges', dtype, 3 * 70);
    expectQuantiles({ data, dtype, width: 70 }, range(13, 0.01, 0.08), [{}, { nan: 'omit' }]);
  },
);

test('of segments, some of them empty', () => {
  const offsets = offsetsOf(mixedLengths(2, 3000), 3);
  const data = finiteFloats(offsets.at(-1) + 2).map((value, i) => (i % 97 === 0 ? NaN : value));
  expectQuantiles(
    { data, dtype: 'float32', flat: true, offsets },
    [0.5, 0.9],
    [{}, { nan: 'omit' }],
  );
  expectQuantiles(
    { data: new Int8Array(0), dtype: 'int8', flat: true, offsets: [0, 0] },
    [0.5],
    [{}],
  );
});

// On a GPU these widths give a row 1 to 32 lanes, with few and many keys each, and then a block.
test.for(['uint8', 'bfloat16', 'float32', 'int64'])('of %s rows of each size', (dtype) => {
  for (const [i, width] of [2, 31, 128, 129, 256, 257, 2100, 16_384].entries()) {
    const pattern = ['random', 'edges', 'clustered'][i % 3];
    const data = patterned(
      pattern,
      dtype,
      Math.ceil((width === 129 ? 17_000 : 1100) / width) * width,
      i,
    );
    expectQuantiles({ data, dtype, width, shift: 1 }, [0, 0.37, 0.5, 1], [{ nan: 'omit' }]);
  }
});

// On a GPU one block reads each several times, and its first histogram assumes that none has a NaN.
test.for(['int8', 'bfloat16', 'float32', 'float64'])(
  'of %s rows just too long to hold',
  (dtype) => {
    for (const pattern of ['random', 'clustered', 'periodic']) {
      const data = patterned(pattern, dtype, 5 * 16_411);
      expectQuantiles({ data, dtype, width: 16_411, shift: 1 }, [0.43, 0.9], [{ nan: 'omit' }]);
    }
  },
);

test.for(['int8', 'float16', 'float32', 'float64'])(
  'of long and short %s segments together',
  (dtype) => {
    const offsets = offsetsOf([5, 66_001, 0, 513, 32_769, 40, 16_385, 512], 3);
    const data = patterned('random', dtype, offsets.at(-1) + 2);
    expectQuantiles({ data, dtype, flat: true, offsets }, [0.001, 0.5], [{ nan: 'omit' }]);
  },
);

// A thread of a GPU then has more keys within the bracket than it can keep.
test('of a long sorted row', () => {
  const data = Float64Array.from(range(140_000));
  expectQuantiles({ data, dtype: 'float64', flat: true }, [0.1, 0.5, 0.9], [{}]);
});

// A GPU samples such a row at these places, so its bracket misses, or takes in the whole row.
test.for([
  ['below the rest', (_i) => -1],
  ['on both sides of the rest', (i) => (i % 2 === 0 ? -1 : 1e6)],
])('of a long row whose sampled elements lie %s', ([, valueOf]) => {
  const [width, samples, stretch] = [70_000, 4096, 2 ** 20 - 1];
  const scaled = (value, fraction) => Number((BigInt(value) * BigInt(fraction >>> 0)) >> 32n);
  const data = Float32Array.from(range(width), (i) => (i * 7919) % width);
  for (const i of range(samples)) {
    data[scaled(width, i * stretch + scaled(stretch, Math.imul(i * i, 0x9e_37_79_b9)))] =
      valueOf(i);
  }
  expectQuantiles({ data, dtype: 'float32', width }, [0.5], [{}]);
});

test.for([
  ['int8', 'random', 2],
  ['float16', 'random', 1],
  ['bfloat16', 'edges', 1],
  ['float32', 'random', 2],
  ['float32', 'equal', 1],
  ['int32', 'clustered', 1],
  ['float64', 'edges', 1],
  ['uint64', 'random', 1],
])('of long %s rows of %s values', ([dtype, pattern, rows]) => {
  const input = { data: patterned(pattern, dtype, rows * 66_001), dtype, width: 66_001, shift: 1 };
  expectQuantiles(input, [0.9999, 0, 0.5, 0.500_01, 1], [{ nan: 'omit' }]);
});

test('of a long row of one repeated value, and a few others on each side', () => {
  for (const data of [new Int32Array(40_000).fill(2 ** 31 - 1), new Int16Array(40_000).fill(-7)]) {
    data.fill(-9, 100, 300).fill(5, 20_000, 20_100);
    const dtype = data instanceof Int32Array ? 'int32' : 'int16';
    expectQuantiles({ data, dtype, flat: true }, [0.004_99, 0.5, 0.9975, 1], [{}]);
  }
});

test('a NaN in a long row propagates, and a row of nothing else has no quantile', () => {
  const data = new Float32Array(2 * 65_536).fill(NaN, 65_535);
  expectQuantiles(
    { data, dtype: 'float32', width: 65_536 },
    [0.5],
    [{}, { nan: 'omit', method: 'nearest' }],
  );
});

test.skipIf(tooLarge(1.5e6))(
  'of a row for several threads, with few quantiles and with many',
  () => {
    const input = { data: finiteFloats(1.5e6), dtype: 'float32', flat: true };
    for (const count of [12, 13]) expectQuantiles(input, range(count, 0.01, 0.08), [{}]);
  },
);

test.for([-0.1, 1.5, NaN, [[0.5, 2]]])('q = %s is refused', (q) => {
  expectCode(() => quantile(new Int8Array(3), [q].flat(2)), 'ERR_OUT_OF_RANGE', /from 0 to 1/);
});

test.for(namedDevices)(
  'a list adds an axis, and bad resident offsets fail, on %s',
  ([, device]) => {
    const x = device.alloc('float32', [2, 3, 4]);
    const shapes = [0.5, [0.5], []].map((q) => quantile(x, q).shape);
    expect(shapes).toEqual([
      [2, 3],
      [2, 3, 1],
      [2, 3, 0],
    ]);
    expect([...quantile(device.alloc('int8', [2, 0]), 0.5).downloadSync()]).toEqual([NaN, NaN]);
    const offsets = device.upload(Int32Array.of(0, 2 ** 30, -5, 3));
    for (const flat of [x.reshape([24]), device.alloc('int8', [0])]) {
      for (const q of [0.5, range(13, 0.01, 0.08)]) {
        expectCode(
          () => quantile(flat, q, { offsets }).downloadSync(),
          'ERR_OUT_OF_RANGE',
          /offsets/,
        );
      }
    }
  },
);
