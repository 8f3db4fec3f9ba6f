// Reads the rows of input files as chunks of one type, with the columns that their folders and their
// metadata hold.
import * as arrow from 'apache-arrow';

import { totalOf } from '../../common/totals.js';
import { tableOf, take, type Chunk } from '../external/chunk.js';
import type { Budget } from './budget.js';
import { hasLostOrder } from './codes.js';
import { convert, nullsOf } from './convert.js';
import { lostOrder, unreadable } from './failure.js';
import { positionsOf, type Field } from './fields.js';
import type { Partition } from './find.js';
import { readChunks } from './ipc.js';
import { rangeIndexesOf } from './pandas.js';
import {
  decodeBatch,
  planBatches,
  selectionOf,
  type SliceBatch,
  type GroupToRead,
  type SelectedColumns,
} from './parquet/read.js';
import { THREAD_BYTES } from './parquet/costs.js';
import { inOrder } from './parquet/threads.js';
import type { FileDescription } from './source.js';

/** Some of a file's row groups or record batches. */
export interface InputRange {
  source: FileDescription;
  partitions: Partition[];
  from: number;
  to: number;
}

export interface Reading {
  type: arrow.Struct;
  /** Whether strings and lists from Parquet take their simplest layouts. */
  plainLayouts: boolean;
  budget: Budget;
  signal: AbortSignal | undefined;
  /** For Parquet, the only rows to read: their ascending positions among those of all inputs. */
  wanted?: Float64Array;
}

/** Consecutive rows of one file. */
interface FileRows {
  input: InputRange;
  first: number;
  length: number;
}

interface Origin {
  input: InputRange;
  /** The rows of the file before the row group. */
  before: number;
  wanted: number[] | undefined;
}

export function rowsIn({ source, from, to }: InputRange): number {
  return totalOf(source.groupRows.slice(from, to), Number);
}

/**
 * Builds a column that the file doesn't store: a pandas RangeIndex, or a Hive partition's value.
 */
function madeColumn(
  name: string,
  { input, first, length }: FileRows,
  type: arrow.DataType,
): arrow.Data {
  const range = rangeIndexesOf(input.source).find(({ column }) => column === name);
  const int64 = (data: BigInt64Array): arrow.Data =>
    arrow.makeData({ type: new arrow.Int64(), length, data });
  if (range)
    return int64(
      new BigInt64Array(length).map((_, i) => range.start + BigInt(first + i) * range.step),
    );
  const value = input.partitions.find(([own]) => own === name)?.[1];
  if (value === undefined) throw new Error('it is gone: the file has changed during the sort');
  if (value === null) return nullsOf(type, length);
  if (type.typeId === arrow.Type.Int) return int64(new BigInt64Array(length).fill(BigInt(value)));
  const size = Buffer.byteLength(value);
  const valueOffsets = new Int32Array(length + 1).map((_, i) => i * size);
  return arrow.makeData({
    type: new arrow.Utf8(),
    length,
    valueOffsets,
    data: Buffer.alloc(length * size, value),
  });
}

function chunkWith(type: arrow.Struct, children: arrow.Data[], length: number): Chunk {
  return new arrow.Data(type, 0, length, 0, undefined, children);
}

async function joined(field: Field, pieces: arrow.Data[], rows: number): Promise<arrow.Data> {
  if (pieces.length === 1) return pieces[0]!;
  const type = new arrow.Struct([field]);
  const table = tableOf(pieces.map((piece) => chunkWith(type, [piece], piece.length)));
  return (
    await take(
      table,
      new Int32Array(rows).map((_, i) => i),
    )
  ).children[0]!;
}

/** `stored` has the pieces of each column that the files have. */
async function assemble(
  type: arrow.Struct,
  stored: (arrow.Data[] | undefined)[],
  parts: FileRows[],
): Promise<Chunk> {
  const length = totalOf(parts, (part) => part.length);
  const { path } = parts[0]!.input.source;
  const children: arrow.Data[] = [];
  for (const [i, field] of (type.children as Field[]).entries()) {
    try {
      const pieces = stored[i] ?? parts.map((part) => madeColumn(field.name, part, field.type));
      children.push(
        await joined(
          field,
          pieces.map((piece) => convert(piece, field.type)),
          length,
        ),
      );
    } catch (error) {
      throw unreadable(path, error, field.name);
    }
    if (children[i]!.type !== field.type && hasLostOrder(field, children[i]!))
      throw lostOrder(`${path} and the files after it`, field.name);
  }
  return chunkWith(type, children, length);
}

async function* arrowChunks(input: InputRange, { type, signal }: Reading): AsyncGenerator<Chunk> {
  const { source, from, to } = input;
  const positions = positionsOf(type.children, source.fields);
  const before = rowsIn({ ...input, from: 0, to: from });
  let first = before;
  for await (const { children, length } of readChunks(source.path, from, to)) {
    signal?.throwIfAborted();
    yield await assemble(
      type,
      positions.map((at) => (at < 0 ? undefined : [children[at]!])),
      [{ input, first, length }],
    );
    first += length;
  }
  if (first - before !== rowsIn(input))
    throw unreadable(
      source.path,
      `it is damaged: it has ${first - before} rows where its metadata says ${rowsIn(input)}`,
    );
}

async function parquetChunk(
  batch: SliceBatch<Origin>,
  type: arrow.Struct,
  signal: AbortSignal,
): Promise<Chunk> {
  const { slices } = batch;
  const positions = positionsOf(type.children, batch.selection.fields);
  const parts = slices.map(({ origin, from, to }) => ({
    input: origin.input,
    first: origin.before + from,
    length: to - from,
  }));
  let chunk: Chunk;
  try {
    const columns = await decodeBatch(batch, signal);
    chunk = await assemble(
      type,
      positions.map((at) => columns[at]),
      parts,
    );
  } catch (error) {
    // A batch may span files. Decoding each slice alone makes the error name the right one.
    if (slices.length > 1)
      for (const slice of slices) await parquetChunk({ ...batch, slices: [slice] }, type, signal);
    throw error;
  }
  if (!slices[0]!.origin.wanted) return chunk;
  let start = 0;
  const rows = slices.flatMap(({ origin, from, to }) => {
    const offset = (start += to - from) - to;
    return origin.wanted!.filter((row) => row >= from && row < to).map((row) => row + offset);
  });
  return take(tableOf([chunk]), Int32Array.from(rows), signal);
}

function groupsOf(
  inputs: InputRange[],
  { type, plainLayouts, wanted }: Reading,
): GroupToRead<Origin>[] {
  const selections = new Map<Field[], SelectedColumns>();
  let [position, next] = [0, 0];
  return inputs.flatMap((input) => {
    const { source, from, to } = input;
    const { fields, groupRows } = source;
    if (!selections.has(fields))
      selections.set(
        fields,
        selectionOf(
          fields,
          positionsOf(type.children, fields).filter((at) => at >= 0),
          plainLayouts,
        ),
      );
    let before = rowsIn({ ...input, from: 0, to: from });
    return groupRows.slice(from, to).flatMap((rows, i) => {
      const own: number[] | undefined = wanted && [];
      while (wanted && wanted[next]! < position + rows) own!.push(wanted[next++]! - position);
      const origin = { input, before, wanted: own };
      position += rows;
      before += rows;
      return own?.length === 0
        ? []
        : { source, group: from + i, selection: selections.get(fields)!, wanted: own, origin };
    });
  });
}

/**
 * Throws before any row is read if a batch doesn't fit the budget. `bytes` is the memory that
 * reading will take.
 */
export async function readRows(
  inputs: InputRange[],
  reading: Reading,
): Promise<{ bytes: number; chunks: AsyncGenerator<Chunk> }> {
  const { type, budget, signal } = reading;
  const steps: (() => AsyncIterable<Chunk>)[] = [];
  let bytes = 0;
  for (let next = 0; next < inputs.length;) {
    const start = next++;
    const { source } = inputs[start]!;
    if (!source.parquet) {
      budget.require(source.batchBytes!, `a record batch of ${source.path}`);
      bytes = Math.max(bytes, source.batchBytes!);
      steps.push(() => arrowChunks(inputs[start]!, reading));
      continue;
    }
    while (inputs[next]?.source.parquet) next++;
    const batches = await planBatches(groupsOf(inputs.slice(start, next), reading), budget, signal);
    bytes = batches.reduce(
      (most, { cost }) => Math.max(most, cost + THREAD_BYTES),
      Math.max(bytes, budget.bytes),
    );
    const work = batches.map((batch) => ({
      cost: batch.cost,
      run: (own: AbortSignal) => parquetChunk(batch, type, own),
    }));
    steps.push(() => inOrder(work, budget, signal));
  }
  async function* chunks(): AsyncGenerator<Chunk> {
    for (const step of steps) yield* step();
  }
  return { bytes, chunks: chunks() };
}
