// Counts the memory that rows need, and cuts them by it. Arrow's byteLength counts all of a sliced buffer.
import { Type, type Data } from 'apache-arrow';

import { totalLength, totalOf } from '../../common/totals.js';
import type { Chunk } from './chunk.js';

/** A sort's indices, and the keys that it packs. */
const SCRATCH_PER_ROW = 24;
const VIEW_BYTES = 16;
const MOST_INLINE = 12;

/** The bytes that views point at. A null's view is arbitrary, hence the cap. */
function viewedBytes(data: Data, start: number, end: number): number {
  const { buffer, byteOffset, byteLength } = data.values as Uint8Array;
  const views = new DataView(buffer, byteOffset, byteLength);
  const most = totalLength(data.variadicBuffers);
  let bytes = 0;
  for (let row = start; row < end; row++) {
    const size = views.getUint32(row * VIEW_BYTES, true);
    if (size > MOST_INLINE && size <= most) bytes += size;
  }
  return bytes;
}

/** The size of a range of rows, without validity bits and dictionaries. */
export function bytesOf(data: Data, start = 0, end = data.length): number {
  const rows = end - start;
  if (!(rows > 0)) return 0;
  const { children, stride } = data;
  const offsets = data.valueOffsets as Int32Array | BigInt64Array | undefined;
  if (data.typeId === Type.Union) {
    const values = offsets ? totalLength(children) : data.length;
    return rows * (5 + totalOf(children, (child) => bytesOf(child)) / values);
  }
  if (offsets) {
    const [from, to] = [Number(offsets[start]), Number(offsets[end])];
    const inner = children[0] ? bytesOf(children[0], from, to) : to > from ? to - from : 0;
    return rows * offsets.BYTES_PER_ELEMENT + inner;
  }
  if (children.length > 0)
    return totalOf(children, (child) => bytesOf(child, start * stride, end * stride));
  if (data.typeId === Type.Bool) return rows / 8;
  const fixed = rows * stride * ((data.values as Uint8Array | undefined)?.BYTES_PER_ELEMENT ?? 0);
  return data.variadicBuffers?.length ? fixed + viewedBytes(data, start, end) : fixed;
}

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
