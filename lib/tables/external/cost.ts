// Counts the memory that sorting rows takes, and cuts them by it.
import { bytesOf } from '../memory/size.js';
import type { Chunk } from './chunk.js';

/** A sort's indices, and the keys that it packs. */
const SCRATCH_PER_ROW = 24;

/** The memory that sorting these rows takes: themselves, their keys or their sorted copy, and scratch. */
export function costOf(chunk: Chunk, start = 0, end = chunk.length): number {
  return 2 * bytesOf(chunk, start, end) + SCRATCH_PER_ROW * (end - start);
}

/** Cuts rows into ranges of about `cost` each. Only a single row can be over by more than a quarter. */
export function* rangesOf(
  chunk: Chunk,
  cost: number,
  start = 0,
  end = chunk.length,
): Generator<[number, number]> {
  const rows = end - start;
  const shares = costOf(chunk, start, end) / cost;
  if (rows <= 1 || shares <= 1.25) {
    if (rows > 0) yield [start, end];
    return;
  }
  const count = Math.min(rows, Math.ceil(shares));
  // Long ranges start at whole bytes of the bitmaps, so that they needn't be copied.
  const unit = rows >= 64 * count ? 8 : 1;
  const bound = (i: number): number =>
    i === count ? end : start + unit * Math.floor((i * rows) / count / unit);
  for (let i = 0; i < count; i++) yield* rangesOf(chunk, cost, bound(i), bound(i + 1));
}
