// Inputs for the checks, and the comparison of their answers.
import type { DeviceArray } from '../../runtime/array.js';
import type { DType, TypedArrays } from '../../common/dtype.js';

/** Kernels are compiled for four key widths. */
export const KEY_TYPES = {
  int8: Int8Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  int64: BigInt64Array,
};
export type KeyType = keyof typeof KEY_TYPES;

/** Arbitrary bits, NaNs among them, with the first quarter repeated at the end for ties. */
export function makeKeys(dtype: KeyType, length: number): TypedArrays[KeyType] {
  const Class = KEY_TYPES[dtype];
  const words = new Int32Array(Math.ceil((length * Class.BYTES_PER_ELEMENT) / 4));
  for (let i = 0, word = length; i < words.length; i++) {
    words[i] = word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d) + i;
  }
  return new Class(words.buffer, 0, length).copyWithin(length - (length >> 2), 0);
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export function requireSame(what: string, result: DeviceArray, expected: TypedArrays[DType]): void {
  using owned = result;
  const [got, wanted] = [bytesOf(owned.downloadSync()), bytesOf(expected)];
  if (got.equals(wanted)) return;
  const at = Math.floor(
    got.findIndex((byte, i) => byte !== wanted[i]) / expected.BYTES_PER_ELEMENT,
  );
  throw new Error(`wrong answer in ${what}, first at element ${at}`);
}
