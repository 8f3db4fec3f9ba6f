// Streams in which every batch brings new entries.
import * as arrow from 'apache-arrow';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { sortBatches, topkTable } from '../../../lib/tables/index.js';
import { collect } from '../../support/batches.js';
import { range } from '../../support/data.js';

const ENTRIES = 200;
const device = 'cpu';
const type = new arrow.Dictionary(new arrow.Binary(), new arrow.Int32());
const valueOffsets = Int32Array.from(range(ENTRIES + 1), (i) => 400 * i);
const by = { column: 'x', descending: true };

/** Each row's entry has 400 bytes, and starts with the row's `x`. */
function* batches(count, isDelta, rows = ENTRIES) {
  let dictionary;
  for (const i of range(count)) {
    const words = new Int32Array(100 * ENTRIES);
    for (const j of range(ENTRIES)) words[100 * j] = ENTRIES * i + j;
    const data = new Uint8Array(words.buffer);
    const own = arrow.makeVector(arrow.makeData({ type: type.dictionary, valueOffsets, data }));
    dictionary = i > 0 && isDelta(i) ? dictionary.concat(own) : own;
    const from = (first) =>
      new Int32Array(rows).map((_, j) => first + Math.max(0, ENTRIES - 1 - j));
    yield new arrow.RecordBatch({
      x: arrow.makeData({ type: new arrow.Int32(), data: from(ENTRIES * i) }),
      entry: arrow.makeData({ type, data: from(dictionary.length - ENTRIES), dictionary }),
    });
  }
}

/** The first number of each row's entry. */
const entriesOf = (table) =>
  Array.from(table.getChild('entry'), (bytes) => Buffer.from(bytes).readInt32LE());

/** The bytes of all arrays that the addon's jobs fill meanwhile. */
async function bytesFilledBy(work) {
  const allocate = vi.spyOn(Buffer, 'allocUnsafeSlow');
  onTestFinished(() => allocate.mockRestore());
  allocate.mockClear();
  await work();
  return allocate.mock.calls.reduce((sum, [bytes]) => sum + bytes, 0);
}

describe.for([
  ['its own dictionary', () => false],
  ['a delta', () => true],
  ['a delta to a second dictionary', (i) => i > 1],
])('where each batch has %s, the work grows as the stream does', ([, isDelta]) => {
  test('in sortBatches', async () => {
    const sort = (count) =>
      bytesFilledBy(async () => {
        const options = { device, memoryBytes: 2 ** 20 };
        const sorted = new arrow.Table(
          await collect(sortBatches(batches(count, isDelta), by, options)),
        );
        expect(entriesOf(sorted)).toEqual(range(count * ENTRIES).toReversed());
        expect(sorted.data[0].children[1].dictionary.data).toHaveLength(1);
      });
    expect((await sort(100)) / (await sort(10))).toBeLessThan(15);
  });

  test('in topkTable', async () => {
    // Batches this long are selected from one by one.
    const select = (count) =>
      bytesFilledBy(async () => {
        const best = await topkTable(batches(count, isDelta, 2 ** 15), 2, by, { device });
        expect(entriesOf(best)).toEqual([count * ENTRIES - 1, count * ENTRIES - 2]);
        expect(best.data[0].children[1].dictionary.data).toHaveLength(1);
      });
    expect((await select(50)) / (await select(5))).toBeLessThan(12);
  });
});
