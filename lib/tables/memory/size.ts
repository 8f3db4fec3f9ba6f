// Counts the bytes of rows, and of the memory that they keep alive. Arrow's byteLength is neither.
import { Type, type Data } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { totalLength, totalOf } from '../../common/totals.js';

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

/** Calls `visit` with each typed array of the data and its children, but not of their dictionaries. */
export function forEachArray(data: Data | undefined, visit: (array: Numbers) => void): void {
  if (!data) return;
  for (const array of data.buffers as unknown as (Numbers | undefined)[]) if (array) visit(array);
  data.variadicBuffers?.forEach((array) => visit(array));
  for (const child of data.children) forEachArray(child, visit);
}

/** Whether `bytes` is more than the rows need, with their validity bits and some padding. */
export function exceedsRows(bytes: number, data: Data): boolean {
  return !(bytes <= 1.25 * bytesOf(data) + 256);
}

/** True of a few columns of an IPC message, and of a short slice. */
export function keepsMoreAlive(data: Data): boolean {
  const buffers = new Set<ArrayBufferLike>();
  forEachArray(data, ({ buffer }) => buffers.add(buffer));
  return exceedsRows(
    totalOf([...buffers], ({ byteLength }) => byteLength),
    data,
  );
}
