// The references of lib/verify, for tests that hold bare typed arrays and compare them bit for bit.
import { toHalfBits } from '../../lib/common/half.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { isHalf } from '../../lib/verify/patterns.js';
import * as columns from '../../lib/verify/reference/columns.js';
import * as sorts from '../../lib/verify/reference/sort.js';
import { referenceTopk } from '../../lib/verify/reference/topk.js';

export { CLASSES } from '../../lib/common/dtype.js';
export { comparable as numbersOf, DTYPES } from '../../lib/verify/patterns.js';

/** A view that copies elements bit for bit: reading a NaN as a number may change it. */
export function bitsOf(data) {
  const Class = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };
  return new Class[data.BYTES_PER_ELEMENT](data.buffer, data.byteOffset, data.length);
}

export function inRows(data, width, dtype) {
  return new Tensor(data, [width === 0 ? 0 : data.length / width, width], dtype);
}

/** Numbers as the elements of `dtype`, which for a half type are its bits. */
function encoded(values, dtype) {
  return isHalf(dtype) ? toHalfBits(values, dtype) : values;
}

export function referenceArgsort(data, dtype, width, options = {}) {
  return sorts.referenceArgsort(inRows(data, width, dtype), options);
}

/** Every NaN becomes the usual quiet one. */
export function referenceSort(data, dtype, width, options = {}) {
  const sorted = sorts.referenceSort(inRows(data, width, dtype), options);
  return encoded(
    sorted.map((value) => (Number.isNaN(value) ? NaN : value)),
    dtype,
  );
}

export function referenceGather(data, width, indices, perRow) {
  const bits = columns.referenceGather(inRows(bitsOf(data), width), inRows(indices, perRow));
  return new data.constructor(bits.buffer);
}

/** The first `k` of each row of `width`. */
export function leading(data, width, k) {
  const indices = new Int32Array(inRows(data, width).rows * k).map((_, i) => i % k);
  return referenceGather(data, width, indices, k);
}

/** Top-k of each `[start, end, base]`, with indices counted from `base`, and filled up with -1. */
export function referenceFilledTopk(data, dtype, ranges, k, { largest, nan } = {}) {
  const values = new data.constructor(ranges.length * k);
  const indices = new Int32Array(values.length).fill(-1);
  const [from, to] = [bitsOf(data), bitsOf(values)];
  ranges.forEach(([start, end, base], row) => {
    const best = referenceTopk(new Tensor(data.subarray(start, end), undefined, dtype), k, {
      largest,
      nan,
    });
    values.set(encoded(best.values, dtype), row * k);
    best.indices.forEach((index, rank) => {
      if (index === -1) return;
      indices[row * k + rank] = start + index - base;
      to[row * k + rank] = from[start + index];
    });
  });
  return { values, indices };
}
