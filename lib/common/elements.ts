// Typed arrays whose dtype is known only at run time.
import { forAddon, isHostArray, requireAttached, type DType, type HostArray } from './dtype.js';
import { badArgument, codedError, messageOf } from './errors.js';

/** Any typed array but a `Float16Array`. */
export type Numbers = Exclude<HostArray, { [Symbol.toStringTag]: 'Float16Array' }>;

/** The same, with the method that the union of their types hides. */
export type Elements = Numbers & { set(source: HostArray, offset?: number): void };

/** Checks that `value` is a typed array, and gives its elements. */
export function elementsOf(value: unknown, name: string): Elements {
  requireAttached(value, name);
  if (isHostArray(value)) return forAddon(value) as Elements;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a typed array', value);
}

/** The dtype of a typed array for which no `dtype` option is given. */
export function dtypeOfClass(typed: HostArray): DType {
  return typed[Symbol.toStringTag].replace(/Big|Clamped|Array/g, '').toLowerCase() as DType;
}

/** Zeros, or a view of memory, in the built-in class of `like`: a `Buffer` gives a `Uint8Array`. */
export function arrayLike(like: Numbers, source: number | ArrayBufferLike): Elements {
  const name = like[Symbol.toStringTag].replace('Clamped', '');
  try {
    return new (Reflect.get(globalThis, name) as new (source: unknown) => Elements)(source);
  } catch (error) {
    if (typeof source !== 'number') throw error;
    throw codedError(
      'ERR_OUT_OF_MEMORY',
      `Node could not make a ${name} of ${source} elements (${messageOf(error)}); work on slices`,
    );
  }
}
