import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { takeTable } from '../../../lib/tables/index.js';
import { range } from '../../support/data.js';
import { namedDevices } from '../../support/devices.js';
import { randomTable } from '../../support/random-tables.js';
import { columnOf, rowsOf, throughIPC, utf8 } from '../../support/tables.js';

const { Table, tableFromArrays, vectorFromArray } = arrow;

describe('takeTable', () => {
  const table = tableFromArrays({ x: Int8Array.of(10, 11) }).concat(
    tableFromArrays({ x: Int8Array.of(12) }),
  );

  test('takes any kind of indices', async () => {
    const rows = [2, 0, 2];
    const all = [
      rows,
      ...[Int32Array, Uint32Array, Float64Array].map((Class) => Class.from(rows)),
      ...[BigInt64Array, BigUint64Array].map((Class) => Class.from(rows, BigInt)),
    ];
    for (const indices of all)
      expect(columnOf(await takeTable(table, indices), 'x')).toEqual([12, 10, 12]);
    for (const [, device] of namedDevices) {
      using resident = device.upload(all[1]);
      expect(columnOf(await takeTable(table, resident), 'x')).toEqual([12, 10, 12]);
    }
  });

  test.for([
    [[0, 3], 'ERR_OUT_OF_RANGE', /indices\[1\] is 3, .* a table of 3/],
    [Int32Array.of(-1), 'ERR_OUT_OF_RANGE', /indices\[0\] is -1,/],
    [[0.5], 'ERR_OUT_OF_RANGE', /is 0.5,/],
    [[NaN], 'ERR_OUT_OF_RANGE', /indices\[0\]/],
    [BigInt64Array.of(2n ** 32n), 'ERR_OUT_OF_RANGE', /is 4294967296,/],
    [['0'], 'ERR_INVALID_ARG_TYPE', /indices\[0\]/],
    [new Float32Array(1), 'ERR_INVALID_ARG_TYPE', /but are float32/],
    [undefined, 'ERR_INVALID_ARG_TYPE', /indices must be/],
  ])('refuses %o', async ([indices, code, message]) => {
    await expect(takeTable(table, indices)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('copies long string views, unless many share their bytes', async () => {
    const texts = range(3).map((i) => `more than twelve bytes ${i}`);
    const views = new Table({ text: vectorFromArray(texts, new arrow.Utf8View()) });
    const [given] = views.getChild('text').data[0].variadicBuffers;
    const [few, many] = [await takeTable(views, [2]), await takeTable(views, Array(1000).fill(1))];
    expect(few.getChild('text').data[0].variadicBuffers).toEqual([
      new TextEncoder().encode(texts[2]),
    ]);
    expect(many.getChild('text').data[0].variadicBuffers[0]).toEqual(given);
    expect(columnOf(throughIPC(many), 'text')).toEqual(Array(1000).fill(texts[1]));
  });

  test('refuses a column that one chunk cannot hold', async () => {
    const long = new Table({ text: vectorFromArray(['x'.repeat(1 << 20)], utf8) });
    await expect(takeTable(long, new Int32Array(2048))).rejects.toMatchObject({
      code: 'ERR_OUT_OF_RANGE',
      message: expect.stringMatching(/'text' may hold 2\^31 - 1 .* would have 2147483648/),
    });
  });

  test.for(range(12))('fills many blocks of random schema %i', async (seed) => {
    const { table: small, below } = randomTable(seed + 100);
    const indices = Int32Array.from(range(small.numRows && 40_000), () => below(small.numRows));
    const long = await takeTable(small, indices);
    const probes = range(Math.floor(long.numRows / 97), 0, 97).concat(
      long.numRows ? range(8, 16_380) : [],
    );
    const rows = rowsOf(small);
    expect(rowsOf(await takeTable(long, probes))).toEqual(probes.map((i) => rows[indices[i]]));
  });
});
