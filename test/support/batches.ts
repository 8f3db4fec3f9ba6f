// Streams of record batches, and folders to sort them in.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import * as arrow from 'apache-arrow';
import { onTestFinished } from 'vitest';

import { randomWords, range } from './data.js';
import { referenceRows, rowsOf } from './tables.js';

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-test-'));
  // Windows removes a file only once it is closed, which may come just after an abort.
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** Columns are given as `[values, type]`. */
export function batchOf(columns) {
  const data = Object.entries(columns).map(([name, [values, type]]) => [
    name,
    arrow.vectorFromArray(values, type).data[0],
  ]);
  return new arrow.RecordBatch(Object.fromEntries(data));
}

/** Trips with many ties, nulls and NaNs. `row` numbers them, and each batch has its own dictionary. */
export function tripBatches(lengths, seed = 1) {
  const next = randomWords(seed);
  const below = (count) => (next() >>> 8) % count;
  const orNull = (value) => (below(9) === 0 ? null : value);
  let row = 0;
  return lengths.map((length) => {
    const column = (valueOf) => range(length).map(valueOf);
    return batchOf({
      row: [column(() => row++), new arrow.Int32()],
      city: [column(() => orNull(`Å${'x'.repeat(below(20))}`)), new arrow.Utf8()],
      delay: [column(() => orNull(below(15) ? below(30) - 9 : NaN)), new arrow.Float64()],
      kind: [
        column(() => orNull(`kind ${below(12)}`)),
        new arrow.Dictionary(new arrow.Utf8(), new arrow.Int16()),
      ],
      late: [column(() => orNull(below(2) === 0)), new arrow.Bool()],
      stops: [
        column(() => orNull(range(below(3)))),
        new arrow.List(new arrow.Field('item', new arrow.Int16(), true)),
      ],
    });
  });
}

/** Each row as an object. */
export function rowsOfBatches(batches) {
  return batches.flatMap((batch) =>
    rowsOf(batch).map((row) =>
      Object.fromEntries(batch.schema.names.map((name, i) => [name, row[i]])),
    ),
  );
}

/** The rows in the order that plain JavaScript gives them. */
export function sortedRows(batches, by) {
  const rows = rowsOfBatches(batches);
  // Arrow makes no table of batches whose dictionaries have different ids.
  const getChild = (name) =>
    new arrow.Vector(batches.flatMap((batch) => batch.getChild(name).data));
  return referenceRows({ numRows: rows.length, getChild }, by).map((row) => rows[row]);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Writes each batch as a file of its own, and gives their paths. */
export function writeBatches(folder, batches, format = 'file') {
  return batches.map((batch, i) => {
    const path = join(folder, `input-${i}.arrow`);
    writeFileSync(path, arrow.tableToIPC(new arrow.Table(batch), format));
    return path;
  });
}

export const readBatches = (...paths) =>
  paths.flatMap((path) => arrow.tableFromIPC(readFileSync(path)).batches);
