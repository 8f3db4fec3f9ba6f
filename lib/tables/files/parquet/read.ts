// Reads columns of Parquet files in slices, on all cores.
import * as arrow from 'apache-arrow';

import { totalOf } from '../../../common/totals.js';
import type { Budget } from '../budget.js';
import { convert } from '../convert.js';
import { unreadable } from '../failure.js';
import type { Field } from '../fields.js';
import type { FileDescription } from '../source.js';
import { leafCount, readerOf, sortedField } from './columns.js';
import { decodingCost, THREAD_BYTES } from './costs.js';
import type { ColumnReader, FileStamp, RowGroup, Slice, SliceSize } from './protocol.js';
import { CodecError, inOrder, inThread, type Work } from './threads.js';

const MIB = 2 ** 20;
/** Small row groups are decoded together. This keeps several threads at it, and few files open. */
const MOST_SLICES = 128;

/** Some columns of the files that have one schema. */
export interface SelectedColumns {
  fields: Field[];
  readers: ColumnReader[];
}

export interface GroupToRead<T> {
  source: FileDescription;
  group: number;
  selection: SelectedColumns;
  /** If only some rows are needed, those in ascending order. */
  wanted: number[] | undefined;
  /** The caller's own, which comes back with each slice. */
  origin: T;
}

/** Slices that are decoded in one call. */
export interface SliceBatch<T> {
  selection: SelectedColumns;
  slices: (Slice & { origin: T })[];
  cost: number;
}

export function selectionOf(
  fields: Field[],
  positions: number[],
  plainLayouts: boolean,
): SelectedColumns {
  let leaves = 0;
  const firstLeaves = fields.map((field) => (leaves += leafCount(field)) - leafCount(field));
  const own = positions.map((position) => sortedField(fields[position]!, plainLayouts));
  return {
    fields: own,
    readers: own.map((field, i) => readerOf(field, firstLeaves[positions[i]!]!)),
  };
}

function named(path: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof CodecError ? unreadable(path, error) : error;
  };
}

/** A whole row group as one slice, if the footer alone shows that it is small. */
function smallSlice(
  file: FileStamp,
  { rows, chunks }: RowGroup,
  readers: ColumnReader[],
  size: SliceSize,
): Slice | undefined {
  const sizes = readers.map(({ leaves }) => ({
    decoded: totalOf(
      leaves,
      ({ index, width }) => chunks[index]!.values * width + chunks[index]!.textBytes,
    ),
    packed: totalOf(leaves, ({ index }) => chunks[index]!.end - chunks[index]!.start),
    open: 0,
  }));
  if (totalOf(sizes, ({ decoded }) => decoded) > size.usual) return undefined;
  const pages = readers.flatMap(({ leaves }) => leaves.map(({ index }) => chunks[index]!));
  return { file, from: 0, to: rows, pages, cost: decodingCost(sizes) };
}

/** Cuts and joins row groups into batches that fit the budget, or refuses them. */
export async function planBatches<T>(
  groups: GroupToRead<T>[],
  budget: Budget,
  signal: AbortSignal | undefined,
): Promise<SliceBatch<T>[]> {
  const share = Math.min(budget.limit / 16, budget.bytes / budget.threads / 5);
  const usual = Math.min(32 * MIB, Math.max(4 * MIB, share));
  const size = {
    usual,
    most: Math.min(512 * MIB, Math.max(usual, budget.most / 10)),
    limit: budget.most,
  };
  const small = groups.map(({ source, group, selection, wanted }) => {
    const { file, groups: all } = source.parquet!.footer;
    return wanted && selection.readers.length > 0
      ? undefined
      : smallSlice(file, all[group]!, selection.readers, size);
  });
  const work = groups
    .filter((_, i) => !small[i])
    .map(({ source, group, selection, wanted }): Work<Slice[]> => {
      const { file, groups: all } = source.parquet!.footer;
      const run = (own: AbortSignal): Promise<Slice[]> =>
        inThread('sliceGroup', [file, all[group]!, selection.readers, size, wanted], own).catch(
          named(file.path),
        );
      return { cost: 0, run };
    });
  const sliced = inOrder(work, budget, signal);
  const batches: SliceBatch<T>[] = [];
  try {
    let open: SliceBatch<T> | undefined;
    for (const [i, { source, selection, origin }] of groups.entries()) {
      for (const slice of small[i] ? [small[i]] : ((await sliced.next()).value as Slice[])) {
        budget.require(slice.cost + THREAD_BYTES, `a page or a row of ${source.path}`);
        const joins =
          small[i] &&
          open?.selection === selection &&
          open.slices.length < MOST_SLICES &&
          open.cost + slice.cost <= usual;
        if (!joins) batches.push((open = { selection, slices: [], cost: 0 }));
        open!.slices.push({ ...slice, origin });
        open!.cost += slice.cost;
        if (!small[i]) open = undefined;
      }
    }
  } finally {
    await sliced.return(undefined);
  }
  return batches;
}

/** Gives each column in the type of its field, in one piece or in one for each slice. */
export async function decodeBatch<T>(
  { selection, slices }: SliceBatch<T>,
  signal: AbortSignal,
): Promise<arrow.Data[][]> {
  const { fields, readers } = selection;
  const { path } = slices[0]!.file;
  const rows = totalOf(slices, ({ from, to }) => to - from);
  const plain = slices.map(({ file, from, to, pages, cost }) => ({ file, from, to, pages, cost }));
  const streams = await inThread('decodeSlices', [readers, plain], signal).catch(named(path));
  return fields.map(({ name, type }, i) => {
    try {
      const pieces = streams[i]!.flatMap((stream) =>
        [...arrow.RecordBatchReader.from(stream)].map(({ data }) => data.children[0]!),
      );
      const found = totalOf(pieces, ({ length }) => length);
      if (found !== rows)
        throw new Error(`it is damaged: it has ${found} rows where the footer says ${rows}`);
      return pieces.map((piece) => convert(piece, type));
    } catch (error) {
      throw unreadable(path, error, name);
    }
  });
}
