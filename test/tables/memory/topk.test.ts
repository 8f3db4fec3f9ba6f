import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { topkTable } from '../../../lib/tables/index.js';
import { range } from '../../support/data.js';
import { columnOf, referenceTopk, rowsOf, throughIPC, utf8 } from '../../support/tables.js';

const { makeVector, Table, tableFromArrays, vectorFromArray } = arrow;

describe('topkTable of an iterable', () => {
  const type = new arrow.Dictionary(utf8, new arrow.Int8());
  const batchOf = (i) =>
    new Table({
      score: makeVector(Int32Array.of(i % 7, (i * 31) % 1000)),
      id: vectorFromArray([`${i}a`, `${i}b`], type),
      group: makeVector(Int8Array.of(i % 3, 3)),
    }).batches[0];

  test('gives what the whole table would, and keeps only the entries that it uses', async () => {
    const batches = range(2500).map(batchOf);
    async function* source() {
      yield* batches;
    }
    const by = [{ column: 'score', descending: true }];
    const best = await topkTable(source(), 50, by, { groupBy: 'group' });
    const whole = new Table(batches);
    const rows = rowsOf(whole);
    expect(rowsOf(throughIPC(best))).toEqual(
      referenceTopk(whole, 50, by, ['group']).map((row) => rows[row]),
    );
    expect(best.getChild('id').data[0].dictionary).toHaveLength(200);
  });

  test('lets go of the batches that it has read', async () => {
    const seen = [];
    async function* source() {
      for (const i of range(12)) {
        const x = new Int32Array(150_000).fill(-i);
        seen.push(new WeakRef(x.buffer));
        yield tableFromArrays({ x });
      }
      await new Promise(setImmediate);
      globalThis.gc();
      seen.push(seen.filter((buffer) => buffer.deref()).length);
    }
    expect(columnOf(await topkTable(source(), 2, 'x'), 'x')).toEqual([-11, -11]);
    expect(seen.at(-1)).toBeLessThanOrEqual(5);
  });

  test('takes a reader, and nothing at all', async () => {
    const reader = arrow.RecordBatchReader.from(arrow.tableToIPC(new Table(range(3).map(batchOf))));
    expect(columnOf(await topkTable(reader, 3, 'score'), 'id')).toEqual(['0a', '0b', '1a']);
    expect((await topkTable([], 3, 'score')).numRows).toBe(0);
  });

  test('names a batch whose schema differs, and closes the source', async () => {
    let closed = false;
    function* source() {
      try {
        yield* [batchOf(0), batchOf(1), tableFromArrays({ score: Float64Array.of(1) })];
      } finally {
        closed = true;
      }
    }
    await expect(topkTable(source(), 1, 'score')).rejects.toThrow(
      "batch 2 has 'score' of type Float64 as column 0, where the first has 'score' of type Int32",
    );
    expect(closed).toBe(true);
  });

  test('an abort ends the wait for a source that stalls', async () => {
    const stop = new AbortController();
    async function* source() {
      yield batchOf(0);
      await new Promise(() => stop.abort());
    }
    await expect(topkTable(source(), 1, 'score', { signal: stop.signal })).rejects.toThrow(/abort/);
  });
});
