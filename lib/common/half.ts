import { types } from 'node:util';

import type { HalfDType } from './dtype.js';
import { badArgument } from './errors.js';

const FLOAT32_INFINITY = 0x7f800000;
const FLOAT16_INFINITY = 0x7c00;
/** The difference between the two types' exponent biases, in a float32's exponent field. */
const REBIAS = (127 - 15) << 23;

function shiftRoundingToEven(value: number, shift: number): number {
  return (value + (1 << (shift - 1)) - 1 + ((value >>> shift) & 1)) >>> shift;
}

function toFloat16(magnitude: number): number {
  if (magnitude > FLOAT32_INFINITY) return 0x7e00;
  const exponent = magnitude >>> 23;
  if (exponent > 112)
    return Math.min(shiftRoundingToEven(magnitude - REBIAS, 13), FLOAT16_INFINITY);
  if (exponent < 102) return 0;
  return shiftRoundingToEven((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
}

function toBFloat16(magnitude: number): number {
  return magnitude > FLOAT32_INFINITY ? 0x7fc0 : shiftRoundingToEven(magnitude, 16);
}

function isBFloat16(dtype: unknown): boolean {
  if (dtype === 'float16' || dtype === 'bfloat16') return dtype === 'bfloat16';
  const code = typeof dtype === 'string' ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE';
  throw badArgument(code, 'dtype', "'float16' or 'bfloat16'", dtype);
}

/** Converts float32 values to the bits of a half type, rounding to nearest even. */
export function toHalfBits(f32: Float32Array, dtype: HalfDType): Uint16Array<ArrayBuffer> {
  if (!types.isFloat32Array(f32)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'f32', 'a Float32Array', f32);
  }
  const convert = isBFloat16(dtype) ? toBFloat16 : toFloat16;
  const bits = new Uint16Array(f32.length);
  if (bits.length === 0) return bits;
  const words = new Int32Array(f32.buffer, f32.byteOffset, f32.length);
  for (let i = 0; i < words.length; i++) {
    const word = words[i]!;
    bits[i] = ((word >>> 16) & 0x8000) | convert(word & 0x7fffffff);
  }
  return bits;
}

/** Converts the bits of a half type to float32 values, which is exact. */
export function fromHalfBits(bits: Uint16Array, dtype: HalfDType): Float32Array<ArrayBuffer> {
  if (!types.isUint16Array(bits)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'bits', 'a Uint16Array', bits);
  }
  const isTruncatedFloat32 = isBFloat16(dtype);
  const values = new Float32Array(bits.length);
  const words = new Int32Array(values.buffer);
  for (let i = 0; i < bits.length; i++) {
    const half = bits[i]!;
    const magnitude = half & 0x7fff;
    if (isTruncatedFloat32) words[i] = magnitude << 16;
    else if (magnitude < 0x400) values[i] = magnitude * 2 ** -24;
    else if (magnitude < FLOAT16_INFINITY) words[i] = (magnitude << 13) + REBIAS;
    else words[i] = (magnitude << 13) | FLOAT32_INFINITY;
    words[i]! |= (half & 0x8000) << 16;
  }
  return values;
}
