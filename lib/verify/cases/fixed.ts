// Inputs that are the same in every run, so that a failed check can be repeated.
import { CLASSES, type DType } from '../../common/dtype.js';
import type { Shape } from '../../runtime/array.js';
import { lengthOf, PADDING, Tensor } from '../inputs.js';
import { convert } from '../patterns.js';

/** Kernels are compiled for four key widths. */
export const KEY_TYPES = ['int8', 'bfloat16', 'float32', 'int64'] as const;

function fixedWords(count: number, seed: number): Int32Array<ArrayBuffer> {
  const words = new Int32Array(count);
  for (let i = 0, word = count + seed; i < count; i++) {
    words[i] = word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d) + i;
  }
  return words;
}

/** Fixed arbitrary bits, NaNs among them, with the first quarter repeated at the end for ties. */
export function fixedBits(dtype: DType, shape: Shape, seed = 0): Tensor {
  const [Class, length] = [CLASSES[dtype], lengthOf(shape)];
  const { buffer } = fixedWords(Math.ceil((length * Class.BYTES_PER_ELEMENT) / 4), seed);
  const data = new Class(buffer, 0, length).copyWithin(length - (length >> 2), 0);
  return new Tensor(data, shape, dtype);
}

/** Fixed integers from 0 to `limit` − 1. The float types get them times `scale`. */
export function fixedNumbers(dtype: DType, shape: Shape, limit: number, scale = 1): Tensor {
  const words = fixedWords(lengthOf(shape), limit);
  const [values, factor] = [new Float64Array(words.length), dtype.includes('float') ? scale : 1];
  for (let i = 0; i < words.length; i++) values[i] = ((words[i]! >>> 7) % limit) * factor;
  return new Tensor(convert(values, dtype), shape, dtype);
}

/** A mask in which about half of each row's bits are set, and some behind its width. */
export function fixedMask(rows: number, width: number): Tensor {
  const words = Math.ceil(width / 32);
  return fixedBits('uint32', rows === 1 ? [words] : [rows, words], width);
}

/** `x` with about half its elements null, and then some padding. */
export function withNulls(x: Tensor, padding = 0): Tensor {
  const states = fixedNumbers('uint8', [x.length], 2).data as Uint8Array;
  return x.with(states.fill(PADDING, x.length - padding));
}

/** Cuts 20,001 elements into an empty, a short and two long segments, and leaves both ends out. */
export const SEGMENTS = { length: 20_001, offsets: [3, 3, 9, 15_000, 20_000] };

/** Those offsets, and then so many empty segments that no GPU gives each one a team of lanes. */
export function manySegments(): number[] {
  return SEGMENTS.offsets.concat(Array<number>(40_000).fill(SEGMENTS.offsets.at(-1)!));
}
