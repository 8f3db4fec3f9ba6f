// Options that come as a plain or typed array of numbers, and go to the addon as one typed array.
import { isHostArray, requireAttached } from './dtype.js';
import { badArgument } from './errors.js';

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || isHostArray(value);
}

/** Fills a typed array. `convert` gives undefined for a number that is out of `range`. */
function converted<T, List extends Record<number, T>>(
  list: unknown,
  name: string,
  Class: new (length: number) => List,
  convert: (value: number | bigint) => T | undefined,
  range = 'a number',
): List {
  if (!isList(list)) throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an array of numbers', list);
  requireAttached(list, name);
  const { length } = list;
  const result = new Class(length);
  for (let i = 0; i < length; i++) {
    const given = list[i];
    const isNumber = typeof given === 'number' || typeof given === 'bigint';
    const value = isNumber ? convert(given) : undefined;
    if (value === undefined) {
      throw badArgument(
        isNumber ? 'ERR_OUT_OF_RANGE' : 'ERR_INVALID_ARG_TYPE',
        `${name}[${i}]`,
        range,
        given,
      );
    }
    (result as Record<number, T>)[i] = value;
  }
  return result;
}

export function numbersOf(list: unknown, name: string): Float64Array | undefined {
  return list === undefined ? undefined : converted(list, name, Float64Array, Number);
}

export function float32sOf(list: unknown, name: string): Float32Array {
  const fitting = (value: number | bigint): number | undefined =>
    Number.isFinite(Math.fround(Number(value))) === Number.isFinite(Number(value))
      ? Number(value)
      : undefined;
  return converted(list, name, Float32Array, fitting, 'a number that fits a float32');
}

export function bytesOf(list: unknown, name: string): Uint8Array {
  const exact = (value: number | bigint): number | undefined =>
    Number(value) === (Number(value) & 255) ? Number(value) : undefined;
  return converted(list, name, Uint8Array, exact, 'an integer from 0 to 255');
}

export function int32sOf(list: unknown, name: string): Int32Array {
  const exact = (value: number | bigint): number | undefined =>
    Number(value) === (Number(value) | 0) ? Number(value) : undefined;
  return converted(list, name, Int32Array, exact, 'an integer that fits an int32');
}

/** Modulo 2^64. */
export function uint64sOf(list: unknown, name: string): BigUint64Array {
  const whole = (value: number | bigint): bigint | undefined =>
    typeof value === 'bigint' || Number.isInteger(value) ? BigInt(value) : undefined;
  return converted(list, name, BigUint64Array, whole, 'an integer');
}
