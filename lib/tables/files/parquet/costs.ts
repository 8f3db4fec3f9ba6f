// The memory that parquet-wasm takes. It works on one column at a time, and copies what goes in and out.
import { totalOf } from '../../../common/totals.js';

/** A thread with its own heaps, before it has any rows. */
export const THREAD_BYTES = 24 * 2 ** 20;

export interface ColumnSizes {
  decoded: number;
  /** Its pages as the file has them. */
  packed: number;
  /** Its dictionary and its largest page, decompressed. */
  open: number;
}

function largestOf<T>(items: T[], sizeOf: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, sizeOf(item)), 0);
}

export function decodingCost(columns: ColumnSizes[]): number {
  const work = largestOf(columns, ({ decoded, packed, open }) => 3 * decoded + 2 * packed + open);
  return work + totalOf(columns, ({ decoded }) => decoded);
}

/** For the sizes of a row group's leaves. */
export function encodingCost(leaves: number[]): number {
  return 3 * largestOf(leaves, Number) + 2 * totalOf(leaves, Number);
}
