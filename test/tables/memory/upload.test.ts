import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsort } from '../../../lib/index.js';
import { uploadColumn } from '../../../lib/tables/index.js';
import { namedDevices } from '../../support/devices.js';
import { utf8 } from '../../support/tables.js';

const { vectorFromArray } = arrow;

describe.each(namedDevices)('uploadColumn on %s', (_, device) => {
  const chunked = (values, type) =>
    vectorFromArray([values[0], ...values.slice(0, 2)], type)
      .slice(1)
      .concat(vectorFromArray(values.slice(2), type));

  test.for([
    [new arrow.Int16(), [5, null, -7, 2], 'int16', [5, 0, -7, 2]],
    [new arrow.Float16(), [1, null, 2, -2], 'float16', [0x3c00, 0, 0x4000, 0xc000]],
    [new arrow.TimestampMillisecond(), [9, null, 3, 4], 'int64', [9n, 0n, 3n, 4n]],
    [new arrow.Bool(), [true, null, false, true], 'uint8', [1, 0, 0, 1]],
  ])('joins the chunks of %s', async ([type, given, dtype, values]) => {
    using column = await uploadColumn(chunked(given, type), { device });
    expect([column.values.dtype, ...column.values.downloadSync()]).toEqual([dtype, ...values]);
    expect(column.mask.downloadSync()).toEqual(Uint32Array.of(0b1101));
    expect(column.dictionary).toBeUndefined();
  });

  const words = ['pear', null, 'apple', 'pear', 'fig'];
  test.for([
    [utf8, words],
    [new arrow.Utf8View(), words],
    [new arrow.Dictionary(utf8, new arrow.Int8()), words],
    [new arrow.Dictionary(new arrow.Float32(), new arrow.Int8()), [7, null, -1, 7, 2]],
  ])('gives codes that sort as a key of %s does', async ([type, given]) => {
    using column = await uploadColumn(chunked(given, type), { device });
    expect(column.values.downloadSync()).toEqual(Int32Array.of(2, 3, 0, 2, 1));
    expect([...column.dictionary]).toEqual([given[2], given[4], given[0]]);
    expect(column.mask.downloadSync()).toEqual(Uint32Array.of(0b11101));
    using order = argsort(column.values);
    expect([...order.downloadSync()]).toEqual([2, 4, 0, 3, 1]);
  });

  test("keeps an ordered dictionary's codes, and frees what it made", async () => {
    const { liveBytes } = device.memory();
    const type = new arrow.Dictionary(utf8, new arrow.Int8(), 901, true);
    const column = await uploadColumn(vectorFromArray(['low', 'high', 'low'], type), { device });
    expect([...column.values.downloadSync(), ...column.dictionary]).toEqual([
      0,
      1,
      0,
      'low',
      'high',
    ]);
    expect(column.mask).toBeUndefined();
    column.dispose();
    expect(device.memory().liveBytes).toBe(liveBytes);
  });

  test('takes an empty column, and refuses what has no dtype', async () => {
    using empty = await uploadColumn(vectorFromArray([], utf8), { device });
    expect([empty.values.length, empty.dictionary.length]).toEqual([0, 0]);
    await expect(uploadColumn(vectorFromArray([[1]]), { device })).rejects.toThrow(
      /type List.*no dtype/,
    );
    await expect(uploadColumn(new Int32Array(1), { device })).rejects.toThrow(
      /vector must be a Vector/,
    );
  });
});
