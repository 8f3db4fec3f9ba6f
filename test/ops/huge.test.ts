// More elements in all than a 32-bit offset reaches.
import { freemem } from 'node:os';
import { describe, test } from 'vitest';

import { argsort, gather, sort, topk } from '../../lib/index.js';
import { expectSameBits } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { namedDevices, tooLarge, withAlgorithm } from '../support/devices.js';
import { leading, referenceArgsort, referenceGather } from '../support/reference.js';

const GIB = 2 ** 30;
const DISTINCT_ROWS = 61;

/** Rows that repeat with a period that divides no power of two, so a wrapped offset shows. */
function hugeInput(device, width) {
  const pattern = randomBits('uint8', DISTINCT_ROWS * width);
  const rows = Math.ceil(2 ** 31 / width) + 3;
  const x = device.alloc('uint8', [rows, width]);
  const piece = new Uint8Array(pattern.length * Math.ceil(2 ** 24 / pattern.length));
  for (let at = 0; at < piece.length; at += pattern.length) piece.set(pattern, at);
  for (let at = 0; at < x.length; at += piece.length) x.write(piece.subarray(0, x.length - at), at);
  const expectRows = (result, expected) => {
    for (const row of [0, rows >> 1, rows - 5, rows - 4, rows - 3, rows - 1]) {
      const start = (row % DISTINCT_ROWS) * width;
      const data = pattern.subarray(start, start + width);
      using got = result.slice(row, row + 1);
      const order = referenceArgsort(data, 'uint8', width, { descending: true });
      expectSameBits(got.downloadSync(), expected(data, order), `row ${row}`);
    }
  };
  return { x, expectRows };
}

describe.each(namedDevices)('rows × width above 2^31 on %s', (_, device) => {
  const memory = device.backend === 'cpu' ? freemem() : device.memoryBytes;

  test.skipIf(tooLarge(2 ** 31) || memory < 4 * GIB).for([1000, 70_001])('width %i', (width) => {
    const { x, expectRows } = hugeInput(device, width);
    using best = topk(x, 5);
    expectRows(best.indices, (_data, order) => leading(order, width, 5));
    using values = gather(x, best.indices);
    expectRows(values, (data, order) => referenceGather(data, width, leading(order, width, 5), 5));
    if (device.backend === 'cpu' || memory > 40 * GIB) {
      sort(x, { descending: true, out: x });
      expectRows(x, (data, order) => referenceGather(data, width, order, width));
    }
    x.dispose();
    device.trim();
  });

  const hasRoom = device.backend !== 'cpu' && memory > 40 * GIB && !tooLarge(2 ** 31);
  test.skipIf(!hasRoom).for(['', 'segmentedSort'])('argsort by algorithm "%s"', (algorithm) => {
    const { x, expectRows } = hugeInput(device, 70_001);
    const order = withAlgorithm(device, algorithm, () => argsort(x, { descending: true }));
    expectRows(order, (_data, expected) => expected);
    [x, order].forEach((array) => array.dispose());
    device.trim();
  });
});
