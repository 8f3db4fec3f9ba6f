// The order that the docs define, written plainly on numbers, sharing no code with the library.
export const CLASSES = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};

export const DTYPES = Object.keys(CLASSES);

const FRACTION_BITS = { float16: 10, bfloat16: 7 };
const QUIET_NAN = { float16: 0x7e00, bfloat16: 0x7fc0 };

export function halfValue(bits, dtype) {
  const fractions = 2 ** FRACTION_BITS[dtype];
  const topExponent = 0x8000 / fractions - 1;
  const exponent = Math.floor((bits & 0x7fff) / fractions);
  const fraction = (bits % fractions) / fractions;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === topExponent) return fraction ? NaN : sign * Infinity;
  const scale = 2 ** (Math.max(exponent, 1) - (topExponent - 1) / 2);
  return sign * (exponent ? 1 + fraction : fraction) * scale;
}

export function numbersOf(data, dtype) {
  return dtype in FRACTION_BITS ? Float64Array.from(data, (bits) => halfValue(bits, dtype)) : data;
}

/** A view that copies elements bit for bit: reading a NaN as a number may change it. */
export function bitsOf(data) {
  const Class = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };
  return new Class[data.BYTES_PER_ELEMENT](data.buffer, data.byteOffset, data.length);
}

function comparator({ descending, nan }, signedZeros) {
  const direction = descending ? -1 : 1;
  const nanDirection = nan === 'last' ? 1 : direction;
  return (a, b) => {
    if (a < b) return -direction;
    if (a > b) return direction;
    if (Number.isNaN(a) || Number.isNaN(b)) {
      return (Number.isNaN(a) - Number.isNaN(b)) * nanDirection;
    }
    return signedZeros ? (Object.is(b, -0) - Object.is(a, -0)) * direction : 0;
  };
}

export function referenceArgsort(data, dtype, width, options = {}, signedZeros = false) {
  const numbers = numbersOf(data, dtype);
  const compare = comparator(options, signedZeros);
  const order = new Int32Array(data.length);
  for (let start = 0; start < data.length; start += width) {
    const row = Array.from({ length: width }, (_, i) => i);
    order.set(
      row.sort((i, j) => compare(numbers[start + i], numbers[start + j])),
      start,
    );
  }
  return order;
}

/** The first `k` of each row of `width`. */
export function leading(data, width, k) {
  const rows = width === 0 ? 0 : data.length / width;
  const kept = new data.constructor(rows * k);
  const from = bitsOf(data);
  const to = bitsOf(kept);
  for (let row = 0; row < rows; row++) to.set(from.subarray(row * width, row * width + k), row * k);
  return kept;
}

export function referenceGather(data, width, indices, perRow) {
  const values = new data.constructor(indices.length);
  const from = bitsOf(data);
  const to = bitsOf(values);
  indices.forEach((index, i) => {
    if (index !== -1) to[i] = from[Math.floor(i / perRow) * width + index];
  });
  return values;
}

export function referenceSort(data, dtype, width, options = {}) {
  const order = referenceArgsort(data, dtype, width, options, true);
  const sorted = referenceGather(data, width, order, width);
  numbersOf(sorted, dtype).forEach((value, i) => {
    if (Number.isNaN(value)) sorted[i] = QUIET_NAN[dtype] ?? NaN;
  });
  return sorted;
}

/** The type's lowest value, or its highest, as an element of its typed array. */
export function extremeOf(dtype, lowest) {
  const halves = { float16: 0x7c00, bfloat16: 0x7f80 };
  if (dtype in halves) return halves[dtype] + (lowest ? 0x8000 : 0);
  if (dtype.startsWith('float')) return lowest ? -Infinity : Infinity;
  const span = 1n << BigInt(8 * CLASSES[dtype].BYTES_PER_ELEMENT);
  const extreme = (dtype.startsWith('u') ? 0n : -span / 2n) + (lowest ? 0n : span - 1n);
  return dtype.endsWith('64') ? extreme : Number(extreme);
}

/** Top-k of each `[start, end, base]`, with indices counted from `base`, and filled up with -1. */
export function referenceFilledTopk(data, dtype, ranges, k, { largest = true, nan } = {}) {
  const values = new data.constructor(ranges.length * k).fill(extremeOf(dtype, largest));
  const indices = new Int32Array(values.length).fill(-1);
  const [from, to] = [bitsOf(data), bitsOf(values)];
  ranges.forEach(([start, end, base], row) => {
    const own = data.subarray(start, end);
    const order = referenceArgsort(own, dtype, own.length, { descending: largest, nan });
    order.subarray(0, k).forEach((index, rank) => {
      indices[row * k + rank] = start + index - base;
      to[row * k + rank] = from[start + index];
    });
  });
  return { values, indices };
}
