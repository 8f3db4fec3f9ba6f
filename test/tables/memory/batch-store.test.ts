// What sortBatches and topkTable keep of a stream's batches.
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { sortBatches, topkTable } from '../../../lib/tables/index.js';
import { collect } from '../../support/batches.js';
import { runModule } from '../../support/child.js';
import { range } from '../../support/data.js';
import { randomTable } from '../../support/random-tables.js';
import { referenceRows, rowsOf } from '../../support/tables.js';

const device = 'cpu';
const sorted = async (batches, by, options) =>
  (await collect(sortBatches(batches, by, { device, ...options }))).flatMap(rowsOf);

describe('a source may reuse its buffers', () => {
  function* refilled() {
    const x = new Int32Array(4);
    const batch = arrow.tableFromArrays({ x });
    for (const values of [
      [3, 1, 2, 0],
      [7, 5, 6, 4],
      [11, 9, 10, 8],
    ]) {
      x.set(values);
      yield batch;
    }
  }

  test('of numbers', async () => {
    expect(rowsOf(await topkTable(refilled(), 3, 'x', { device })).flat()).toEqual([0, 1, 2]);
    expect((await sorted(refilled(), 'x')).flat()).toEqual(range(12));
  });

  test.for([2, 40_000])('of a dictionary, under %i rows', async (rows) => {
    function* batches() {
      const words = arrow.vectorFromArray(['?', '?'], new arrow.Utf8());
      const type = new arrow.Dictionary(words.type, new arrow.Int8());
      const data = new Int8Array(rows).fill(1, 1);
      const batch = new arrow.RecordBatch({ x: arrow.makeData({ type, data, dictionary: words }) });
      for (const letters of ['ad', 'be', 'cf']) {
        words.data[0].values.set(Buffer.from(letters));
        yield batch;
      }
    }
    expect(rowsOf(await topkTable(batches(), 4, 'x', { device })).join('')).toBe('abcd');
    expect([...new Set((await sorted(batches(), 'x')).flat())].join('')).toBe('abcdef');
  });

  test('of any schema', async () => {
    const check = async (seed) => {
      const { table, keys, below } = randomTable(seed);
      const [by, rows] = [keys(2), rowsOf(table)];
      const expected = referenceRows(table, by).map((row) => rows[row]);
      // Each batch is read from bytes that are overwritten as soon as the next is asked for.
      function* batches() {
        for (const batch of table.batches) {
          const whole = arrow.tableToIPC(new arrow.Table(batch));
          const cut = below(batch.numRows + 1);
          for (const part of [[0, cut], [cut]]) {
            const bytes = whole.slice();
            yield arrow.tableFromIPC(bytes).slice(...part);
            bytes.fill(0x55);
          }
        }
      }
      expect(await sorted(batches(), by, { memoryBytes: 20_000 })).toEqual(expected);
      expect(rowsOf(await topkTable(batches(), 5, by, { device }))).toEqual(expected.slice(0, 5));
    };
    await fc.assert(fc.asyncProperty(fc.nat(), check), {
      numRuns: 15,
      seed: 1,
      endOnFailure: true,
    });
  });
});

/** How many MiB each of the two calls holds at the end of the stream. */
function heldMiB(nextBatch, count) {
  const { stdout, stderr } = runModule(
    `import * as arrow from 'apache-arrow';
    import { sortBatches, topkTable } from 'hipsort/arrow';
    const used = () => (gc(), gc(), process.memoryUsage().arrayBuffers + process.memoryUsage().heapUsed);
    let dictionary;
    function* batches() {
      const before = used();
      dictionary = undefined;
      for (let i = 0; i < ${count}; i++) yield (() => { ${nextBatch} })();
      console.log((used() - before) >> 20);
    }
    await topkTable(batches(), 3, 'x', { device: 'cpu' });
    for await (const _ of sortBatches(batches(), 'x', { memoryBytes: 2 ** 26, device: 'cpu' }));`,
    { NODE_OPTIONS: '--expose-gc' },
  );
  expect(stderr).toBe('');
  return Math.max(...stdout.split('\n').map(Number));
}

test.for([
  [
    'the other columns of its message',
    `const message = new Int32Array(250_000);
    return arrow.tableFromArrays({ x: message.subarray(0, 1000), other: message.subarray(1000, 2000) }).select(['x']);`,
    100,
  ],
  [
    'the rest of what it is a slice of',
    `const [valueOffsets, data] = [new Int32Array(1001).map((_, i) => 1000 * i), new Uint8Array(1e6)];
    return new arrow.RecordBatch({ x: arrow.makeData({ type: new arrow.Utf8(), valueOffsets, data }) }).slice(5, 7);`,
    100,
  ],
  [
    'a list of all deltas so far',
    `const delta = arrow.vectorFromArray([String(i)], new arrow.Utf8());
    dictionary = dictionary?.concat(delta) ?? delta;
    const type = new arrow.Dictionary(delta.type, new arrow.Int32(), 0);
    return new arrow.RecordBatch({ x: arrow.makeData({ type, data: Int32Array.of(i), dictionary }) });`,
    1500,
  ],
])('a batch keeps its rows, and not %s', ([, nextBatch, count]) => {
  expect(heldMiB(nextBatch, count)).toBeLessThan(8);
});
