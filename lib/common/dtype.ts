import { codedError } from './errors.js';

/** The typed array that holds each dtype on the host. */
export interface TypedArrays<Memory extends ArrayBufferLike = ArrayBufferLike> {
  /** The bits of IEEE 754 half-precision floats. */
  float16: Uint16Array<Memory>;
  /** The upper 16 bits of single-precision floats. */
  bfloat16: Uint16Array<Memory>;
  /** Single-precision floats. */
  float32: Float32Array<Memory>;
  /** Double-precision floats. */
  float64: Float64Array<Memory>;
  /** Signed 8-bit integers. */
  int8: Int8Array<Memory>;
  /** Unsigned 8-bit integers. */
  uint8: Uint8Array<Memory>;
  /** Signed 16-bit integers. */
  int16: Int16Array<Memory>;
  /** Unsigned 16-bit integers. */
  uint16: Uint16Array<Memory>;
  /** Signed 32-bit integers. */
  int32: Int32Array<Memory>;
  /** Unsigned 32-bit integers. */
  uint32: Uint32Array<Memory>;
  /** Signed 64-bit integers. */
  int64: BigInt64Array<Memory>;
  /** Unsigned 64-bit integers. */
  uint64: BigUint64Array<Memory>;
}

/** An element type. */
export type DType = keyof TypedArrays;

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
} as const;

/** The 16-bit float types. */
export type HalfDType = 'float16' | 'bfloat16';

/** A `Float16Array`, described so that programs compile where Node has none. */
export interface Float16ArrayLike extends ArrayBufferView {
  readonly [Symbol.toStringTag]: 'Float16Array';
  readonly length: number;
  [index: number]: number;
}

/** Any typed array. */
export type HostArray = TypedArrays[DType] | Uint8ClampedArray | Float16ArrayLike;

/** The typed arrays that can be read into, or written from, an array of dtype `D`. */
export type HostArrayOf<D extends DType> =
  | TypedArrays[D]
  | (D extends 'float16' ? Float16ArrayLike : D extends 'uint8' ? Uint8ClampedArray : never);

interface DTypesByClass {
  Float16Array: 'float16';
  Float32Array: 'float32';
  Float64Array: 'float64';
  Int8Array: 'int8';
  Uint8Array: 'uint8';
  Uint8ClampedArray: 'uint8';
  Int16Array: 'int16';
  Uint16Array: 'uint16';
  Int32Array: 'int32';
  Uint32Array: 'uint32';
  BigInt64Array: 'int64';
  BigUint64Array: 'uint64';
}

/** The dtype of a typed array for which no `dtype` option is given. */
export type DTypeOf<T extends HostArray> = DTypesByClass[T[typeof Symbol.toStringTag]];

/** The dtypes that a typed array can carry. */
export type DTypesOf<T extends HostArray> =
  DTypeOf<T> | (T extends Uint16Array ? HalfDType : never);

/** A new typed array with the elements of `T`. */
export type Like<T extends HostArray> = T extends Float16ArrayLike
  ? T
  : TypedArrays<ArrayBuffer>[DTypeOf<T>];

/** Gives the built-in class of a typed array from any realm, and else undefined. V8 inlines it. */
// oxlint-disable-next-line typescript/unbound-method
const className = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Int8Array.prototype),
  Symbol.toStringTag,
)!.get!;

export function isHostArray(value: unknown): value is HostArray {
  return className.call(value) !== undefined;
}

/** A typed array that has lost its memory would otherwise pass for an empty one. */
export function requireAttached(value: unknown, name: string): void {
  if (!isHostArray(value) || value.length > 0) return;
  try {
    (value as Uint8Array).at(0);
  } catch {
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} is detached: its memory was transferred or disposed of`,
    );
  }
}

export function isFloat16Array(value: unknown): value is Float16ArrayLike {
  return className.call(value) === 'Float16Array';
}

/** Node-API 8 has no `Float16Array`, so the addon gets its bits. Other values pass unchanged. */
export function forAddon<T>(value: T): T | Uint16Array {
  if (!isFloat16Array(value)) return value;
  requireAttached(value, 'a Float16Array');
  return new Uint16Array(value.buffer, value.byteOffset, value.length);
}

/** The `dtype` option for the addon, which can't see that `typed` was a `Float16Array`. */
export function dtypeForAddon(typed: unknown, dtype: unknown): unknown {
  return dtype === undefined && isFloat16Array(typed) ? 'float16' : dtype;
}

/** Gives a result the class of its `input` where the addon made bits for a `Float16Array`. */
export function fromAddon(result: HostArray, input: unknown): HostArray {
  if (!isFloat16Array(input)) return result;
  return Reflect.construct(input.constructor, [result.buffer]) as Float16ArrayLike;
}
