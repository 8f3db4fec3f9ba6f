// A GPU looks at the keys of long rows before it sorts them. Few distinct keys are only counted, a
// narrow range takes a radix pass for each 8 bits, and the rest goes on to the sample sort.
import { describe, test } from 'vitest';

import { gather, groupBy, lexsort, rank, sum, unique } from '../../lib/index.js';
import { Tensor } from '../../lib/verify/inputs.js';
import {
  referenceGroupBy,
  referenceRank,
  referenceUnique,
} from '../../lib/verify/reference/runs.js';
import { referenceLexsort } from '../../lib/verify/reference/sort.js';
import {
  atEachPlace,
  expectArgsort,
  expectCode,
  expectSameBits,
  expectSort,
  expectSortPairs,
  placeOn,
  recordedOn,
} from '../support/check.js';
import { expectCounted } from '../support/counted.js';
import { patterned, randomBits } from '../support/data.js';
import { gpus, tooLarge, withAlgorithm } from '../support/devices.js';
import { CLASSES, inRows, referenceGather } from '../support/reference.js';

const WIDTH = 16_001; // Two whole tiles, and part of one.
const EVERY_KEY_WIDTH = ['int8', 'bfloat16', 'float32', 'int64'];

/** Calls `check` with each GPU's places. With one compute unit, a block takes several tiles. */
function onGpus(check, { on = placeOn, units = 1, algorithm = 'rangeSort' } = {}) {
  for (const gpu of gpus) {
    gpu.addon.setComputeUnits(gpu.index, units);
    try {
      withAlgorithm(gpu, algorithm, () => check([on(gpu, 1)]));
    } finally {
      gpu.addon.setComputeUnits(gpu.index, 0);
    }
  }
}

/** Integers from 0 to `span`, with both ends among them, and `span` itself only near the end. */
function spanning(span: number, length = WIDTH, seed = 0): number[] {
  const values = Array.from(
    randomBits('uint32', length, seed),
    (word: number) => word % Math.max(span, 1),
  );
  values[77] = 0;
  values[length - 2] = span;
  return values;
}

/** Elements drawn from `count` arbitrary ones, and from those at the edges of the dtype. */
function fewOf(dtype: string, count: number, length = WIDTH) {
  const pool = randomBits(dtype, count + 40);
  pool.set(patterned('edges', dtype, 40));
  return referenceGather(
    pool,
    pool.length,
    Int32Array.from(spanning(pool.length - 1, length)),
    length,
  );
}

function expectRuns(data, dtype, places, mask?) {
  const column = new Tensor(data, undefined, dtype);
  const masked = { mask: mask && new Tensor(mask) };
  const { counts, count, inverse } = referenceUnique(column, { ...masked, inverse: true });
  const firsts = new Int32Array(count);
  for (let i = data.length; i-- > 0;) if (inverse[i] >= 0) firsts[inverse[i]] = i;
  const values = referenceGather(data, data.length, firsts, count);
  const distinct = { values, counts: Int32Array.from(counts), count };
  atEachPlace({ data, dtype, flat: true, places }, (place, x) => {
    const given = { mask: mask && place.put(mask, 'uint32', [mask.length]) };
    const call = (operation, options) => place.run(() => operation(x, { ...given, ...options }));
    expectCounted(place, call(unique, {}), distinct, data.length);
    expectCounted(
      place,
      call(unique, { inverse: true, size: count }),
      { ...distinct, inverse },
      count,
    );
    for (const [ties, descending] of [
      ['min', true],
      ['max', false],
    ] as const) {
      const wanted = referenceRank(column, { ...masked, ties, descending });
      expectSameBits(place.get(call(rank, { ties, descending })), wanted, `${ties} ranks`);
    }
    if (mask) return;
    const wanted = referenceGroupBy([column], { descending: true });
    for (const size of [data.length, count + 1]) {
      const groups = place.run(() => groupBy([x], { descending: true, size }));
      expectCounted(place, groups, wanted, size);
    }
  });
}

function expectLexsort(columns, width, places) {
  const dtypes = columns.map((data) =>
    Object.keys(CLASSES).findLast((dtype) => data instanceof CLASSES[dtype]),
  );
  const descending = columns.map((_, i) => i % 2 === 1);
  const tensors = columns.map((data, i) => inRows(data, width, dtypes[i]));
  for (const place of places) {
    const placed = columns.map((data, i) => place.put(data, dtypes[i], tensors[i].shape));
    const order = place.get(place.run(() => lexsort(placed, { descending })));
    expectSameBits(order, referenceLexsort(tensors, { descending }));
    place.release();
  }
}

describe.skipIf(gpus.length === 0)('a narrow range', () => {
  test.for([0, 255, 256, 65_535, 65_536])('of int32 that span %i', (span) => {
    const data = Int32Array.from(spanning(span), (value) => value - 100);
    onGpus((places) =>
      expectArgsort({ data, dtype: 'int32', places }, { descending: span % 2 === 1 }),
    );
  });

  test.for([255, 2 ** 24 - 1, 2 ** 24])('of int64 that span %i steps of 2^23', (span) => {
    const data = BigInt64Array.from(spanning(span), (value) => (BigInt(value - 9) << 23n) + 5n);
    onGpus((places) => {
      expectArgsort({ data, dtype: 'int64', places }, { descending: span === 255 });
      expectSort({ data, dtype: 'int64', places });
    });
  });

  test('of floats that are small integers, with both zeros, in a graph', () => {
    const values = spanning(199).map((value, i) => (value === 0 && i % 2 === 0 ? -0 : value));
    const data = Float64Array.from(values);
    onGpus(
      (places) =>
        expectSortPairs({ data, dtype: 'float64', places }, 'int16', { descending: true }),
      { on: recordedOn },
    );
  });

  test('whose lowest bit differs in only one key, which a sample misses', () => {
    const data = Int32Array.from(spanning(99), (value) => 4 * value + 2).fill(7, 9001, 9002);
    onGpus((places) => expectArgsort({ data, dtype: 'int32', places }));
  });

  test.for([200, 2000])('of %i values, in groups', (span) => {
    const data = Int32Array.from(spanning(span), (value) => 3 * (value >> 2) - 50);
    onGpus((places) => expectRuns(data, 'int32', places), { units: 2 });
  });

  test('of rows that are ranked', () => {
    const data = Int16Array.from(spanning(50, WIDTH + 1));
    const [width, ties] = [data.length / 2, 'dense'];
    const wanted = referenceRank(inRows(data, width, 'int16'), { ties });
    onGpus((places) =>
      atEachPlace({ data, dtype: 'int16', width, places }, (place, x) =>
        expectSameBits(place.get(rank(x, { ties })), wanted),
      ),
    );
  });

  test('with one NaN', () => {
    const data = Float32Array.from(spanning(9), (value) => 1 + value).fill(NaN, 5, 6);
    onGpus((places) => expectArgsort({ data, dtype: 'float32', places }));
  });

  test.for(EVERY_KEY_WIDTH)('in several rows of %s, which are also sorted in place', (dtype) => {
    const data =
      dtype === 'int64' ? BigInt64Array.from(spanning(99), BigInt) : randomBits(dtype, WIDTH);
    const input = { data: data.subarray(1), dtype, width: (WIDTH - 1) / 2 };
    onGpus(
      (places) => {
        expectArgsort({ ...input, places });
        expectSort({ ...input, places }, { descending: true, nan: 'last' });
      },
      { units: 2 },
    );
  });

  test.skipIf(tooLarge(140_001))('in more spans than one group holds', () => {
    const data = Int32Array.from(spanning(60_000, 140_001));
    onGpus((places) => expectArgsort({ data, dtype: 'int32', places }), { units: 9 });
  });

  test('of each column takes only its own bits of a lexsort', () => {
    const [low, high] = [Int32Array.from(spanning(2000)), Int32Array.from(spanning(200, WIDTH, 1))];
    const wide = BigInt64Array.from(
      spanning(2 ** 32, WIDTH, 2),
      (value) => (BigInt(value % 7) << 50n) | BigInt(value % 3),
    );
    onGpus((places) => {
      expectLexsort([high, low], WIDTH, places);
      // The dtypes would take two words.
      expectLexsort([high, Float64Array.from(low), low], WIDTH, places);
      // The first column lies across two words.
      expectLexsort(
        [wide, low, high].map((data) => data.subarray(1)),
        (WIDTH - 1) / 2,
        places,
      );
    });
  });
});

describe.skipIf(gpus.length === 0)('few distinct keys', () => {
  test.for(EVERY_KEY_WIDTH)('of %s', (dtype) => {
    const data = fewOf(dtype, 1500);
    onGpus((places) => {
      expectRuns(data, dtype, places);
      expectSort({ data, dtype, places }, { descending: true });
    });
  });

  test('of float16, of which there are any number', () => {
    const data = randomBits('float16', WIDTH + 3)
      .subarray(3)
      .fill(0x8000, 15_000, 15_001);
    onGpus(
      (places) => {
        expectRuns(data, 'float16', places);
        expectSort({ data, dtype: 'float16', places });
      },
      { units: 4 },
    );
  });

  test.for(EVERY_KEY_WIDTH)('of a short row of %s, in one launch', (dtype) => {
    const options = { algorithm: '', units: 8 };
    onGpus((places) => expectRuns(fewOf(dtype, 30, 1301), dtype, places), options);
  });

  test.for(['', 'rangeSort'])('that are more than size fail the result: %j', (algorithm) => {
    onGpus(
      ([place]) => {
        const x = place.put(
          Int32Array.from(spanning(499, 900), (_, i) => i % 500),
          'int32',
          [900],
        );
        for (const [size, message] of [
          [9, /has more than 24 entries, but size has room for 9/],
          [499, /has 500 entries, but size has room for 499/],
        ] as const) {
          using groups = groupBy([x], { size });
          using grouped = gather(x, groups.order);
          using sums = sum(grouped, { offsets: groups.offsets });
          using distinct = unique(x, { size, inverse: true });
          for (const array of [groups.count, sums, distinct.inverse]) {
            expectCode(() => array.downloadSync(), 'ERR_OUT_OF_RANGE', message);
          }
        }
        place.release();
      },
      { algorithm, units: 8 },
    );
  });

  test('that fit each block, but not the whole row', () => {
    const data = Int32Array.from({ length: WIDTH }, (_, i) => Math.imul(i >> 2, i >> 2));
    onGpus((places) => expectRuns(data, 'int32', places), { units: 2 });
  });

  test.for([3, 9000])('%i of them with a mask, as the planner chooses, in a graph', (count) => {
    const mask = randomBits('uint32', Math.ceil(WIDTH / 32));
    const options = { on: recordedOn, algorithm: '' };
    onGpus((places) => expectRuns(fewOf('float32', count), 'float32', places, mask), options);
  });
});
