// How each kind of parameter gets a user's value to the addon. native/binding/arguments.h names the kinds.
import { dtypeForAddon, forAddon, isFloat16Array, isHostArray } from '../common/dtype.js';
import { badArgument, codedError } from '../common/errors.js';
import { int32sOf, isList, numbersOf, uint64sOf } from '../common/lists.js';
import { DeviceArray } from '../runtime/array.js';
import type { DeviceCore } from '../runtime/device-core.js';
import { streamId } from '../runtime/stream.js';

/** An operation runs where its first array lives, and its other arrays must live there too. */
export interface Place {
  /** Undefined for typed arrays. */
  readonly device: DeviceCore | undefined;
  /** What messages call the first array. */
  readonly name: string;
  /** How many arrays the first argument lists. */
  readonly count: number;
}

/** `like` is the array that the parameter refers to, such as the one whose dtype it gives. */
export type Convert = (value: unknown, name: string, place: Place, like: unknown) => unknown;

const MOST_ARRAYS = 1024;

function deviceOf(value: unknown, name: string): DeviceCore | undefined {
  if (isHostArray(value)) return undefined;
  if (value instanceof DeviceArray) return value.device;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a typed array or a DeviceArray', value);
}

function kindOf(device: DeviceCore | undefined): string {
  return device ? `a DeviceArray on ${device.id}` : 'a typed array';
}

export function placeOf(first: unknown, name: string, several: boolean): Place {
  if (!several) return { device: deviceOf(first, name), name, count: 1 };
  if (!Array.isArray(first)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an array of arrays', first);
  }
  const count = first.length;
  if (count === 0 || count > MOST_ARRAYS) {
    const code = count === 0 ? 'ERR_INVALID_ARG_VALUE' : 'ERR_OUT_OF_RANGE';
    throw badArgument(code, name, `from 1 to ${MOST_ARRAYS} arrays`, first);
  }
  return { device: deviceOf(first[0], `${name}[0]`), name: `${name}[0]`, count };
}

export function array(value: unknown, name: string, place: Place): unknown {
  if (!place.device && isHostArray(value)) return forAddon(value);
  const device = deviceOf(value, name);
  if (device !== place.device) {
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} is ${kindOf(device)}, but ${place.name} is ${kindOf(place.device)}; ` +
        'nothing moves unless you call upload(), download() or to()',
    );
  }
  return (value as DeviceArray).nativeId;
}

function parameter(value: unknown, name: string, place: Place): unknown {
  return isHostArray(value) ? value : array(value, name, place);
}

/** The addon converts these typed arrays itself, which is quicker. */
function isPositions(value: unknown): boolean {
  return (
    value instanceof Int32Array || (isHostArray(value) && value.byteLength === 8 * value.length)
  );
}

/** `Array.from({ length })` would take a good part of a short call. */
function listOfLength(length: number, itemAt: (i: number) => unknown): unknown[] {
  const items = [];
  for (let i = 0; i < length; i++) items.push(itemAt(i));
  return items;
}

/** Gives one value for each column, from a list of them or from one that serves all. */
function each(value: unknown, name: string, { count }: Place): unknown[] {
  if (!Array.isArray(value)) return listOfLength(count, () => value);
  if (value.length === count) return listOfLength(count, (i) => value[i] as unknown);
  throw badArgument(
    'ERR_INVALID_ARG_VALUE',
    name,
    `one value, or one for each of the ${count} columns`,
    value,
  );
}

/** native/binding/arguments.cpp has the same number. */
const MATRIX_BASE = 2 ** 26;

function isMatrixSize(size: unknown): size is number {
  return typeof size === 'number' && (size & (MATRIX_BASE - 1)) === size;
}

/** Reading an Array in the addon takes a third of a short call, so two sizes cross as one number. */
function shape(value: unknown, name: string): unknown {
  if (!Array.isArray(value)) {
    throw badArgument(
      'ERR_INVALID_ARG_TYPE',
      name,
      'an array of sizes, such as [rows, width]',
      value,
    );
  }
  if (value.length !== 2) return value;
  const rows: unknown = value[0];
  const width: unknown = value[1];
  return isMatrixSize(rows) && isMatrixSize(width) ? rows * MATRIX_BASE + width : value;
}

function perRow(listOf: (list: unknown, name: string) => unknown): Convert {
  return (value, name, place) => {
    if (value instanceof DeviceArray) return array(value, name, place);
    return isList(value) ? listOf(value, name) : undefined;
  };
}

/** These run even for a missing value, which they refuse or replace with a default. */
export const REQUIRED: Record<string, Convert> = {
  array,
  arrays: (list, name, place) =>
    listOfLength(place.count, (i) => array((list as unknown[])[i], `${name}[${i}]`, place)),
  dtype: (dtype, _name, _place, typed) => dtypeForAddon(typed, dtype),
  dtypes(dtypes, name, place, list) {
    const arrays = list as unknown[];
    if (dtypes === undefined && !arrays.some(isFloat16Array)) return undefined;
    return each(dtypes, name, place).map((dtype, i) => dtypeForAddon(arrays[i], dtype));
  },
};

export const OPTIONAL: Record<string, Convert> = {
  value: (value) => value,
  each,
  shape,
  stream(stream, _name, { device, name }) {
    if (device) return streamId(stream, device);
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `stream was given, but ${name} is a typed array, which runs at once; upload it first`,
    );
  },
  parameter,
  integers: (value, name, place) =>
    isList(value) && !isPositions(value) ? int32sOf(value, name) : parameter(value, name, place),
  indices: (value, name, place) =>
    Array.isArray(value) ? int32sOf(value, name) : parameter(value, name, place),
  numbers: numbersOf,
  // A DeviceArray reaches the addon as a numeric handle, so an option that takes a number or an
  // array is two parameters: this one, and one of the next two.
  scalar: (value) =>
    typeof value === 'object' && (value instanceof DeviceArray || isList(value))
      ? undefined
      : value,
  rowNumbers: perRow(numbersOf),
  rowSeeds: perRow(uint64sOf),
};
