import type { DataType, Vector } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { badArgument, codedError } from '../../common/errors.js';
import { checkedCount, knownOptions } from '../../common/options.js';
import { inBlocks } from '../../common/pace.js';
import type { DeviceArray } from '../../runtime/array.js';
import { Resource } from '../../runtime/resource.js';
import { classesOfVector } from './classes.js';
import {
  bitsOf,
  classOf,
  holdsStrings,
  kindOf,
  typeText,
  valuesOf,
  type Column,
} from './column.js';
import { entriesOf } from './dictionaries.js';
import type { Mask, RowSelection, Signal } from './jobs.js';
import { ASCENDING, dtypeOf, isSortable, Key } from './keys.js';
import { allRows, bitAt, takeBits, takeValidity, takeValues } from './selection.js';
import { readSettings, type TableOptions } from './sort.js';
import { Taker } from './take.js';
import type { Ranks } from './words.js';

/** An Arrow column on a device. */
export class DeviceColumn extends Resource {
  /**
   * Numbers, or `int32` codes. It remembers its nulls, which operations skip. A download shows a null as
   * 0, or as the code `dictionary.length`.
   */
  readonly values: DeviceArray;
  /** A set bit for each row that isn't null. Undefined if none is null. */
  readonly mask: DeviceArray<'uint32'> | undefined;
  /** For strings and dictionaries, the value of each code. */
  readonly dictionary: Vector | undefined;

  /** @internal */
  constructor(values: DeviceArray, mask: DeviceColumn['mask'], dictionary: Vector | undefined) {
    super();
    this.values = values;
    this.mask = mask;
    this.dictionary = dictionary;
  }

  dispose(): void {
    this.values.dispose();
    this.mask?.dispose();
  }
}

interface HostColumn {
  values: Numbers;
  mask: Mask;
  dictionary?: Vector;
}

function readVector(vector: unknown): Column {
  const { type, data, getChildAt } = (vector ?? {}) as Partial<Vector<DataType>>;
  if (!type || !Array.isArray(data) || !getChildAt) {
    const wanted = "a Vector of the package 'apache-arrow', such as table.getChild(name)";
    throw badArgument('ERR_INVALID_ARG_TYPE', 'vector', wanted, vector);
  }
  checkedCount("vector's length", (vector as Vector).length, 2 ** 31 - 1, 'the most of a row');
  return { name: 'vector', type, chunks: data };
}

/** The first row of each rank. */
async function firstsOf({ ranks, count }: Ranks): Promise<Int32Array> {
  const firsts = new Int32Array(count + 1).fill(-1);
  await inBlocks(ranks.length, (start, end) => {
    for (let i = start; i < end; i++) if (firsts[ranks[i]!]! < 0) firsts[ranks[i]!] = i;
  });
  return firsts.subarray(0, count);
}

async function codesOf(
  column: Column,
  selection: RowSelection,
  taker: Taker,
  signal: Signal,
): Promise<HostColumn> {
  const key = new Key([column], ASCENDING, signal);
  const ofRows = await key.ranks(selection);
  const { ranks: values, mask } = ofRows;
  if (holdsStrings(column)) {
    return { values, mask, dictionary: await taker.takeVector(column, await firstsOf(ofRows)) };
  }
  const ofEntries = await key.entryRanks();
  const kept = await (ofEntries.longest ? entriesOf(ofEntries.longest) : firstsOf(ofEntries));
  return { values, mask, dictionary: await taker.takeVector(ofEntries.joined.entries, kept) };
}

async function numbersOf(
  column: Column,
  selection: RowSelection,
  signal: Signal,
): Promise<HostColumn> {
  const { mask } = await takeValidity(column, selection, signal);
  if (kindOf(column) === 'number') {
    const rows = { column: valuesOf(column), selection, mask };
    return { values: await takeValues(classOf(column), rows, signal), mask };
  }
  const { bits } = await takeBits({ column: bitsOf(column), selection, mask }, signal);
  const values = new Uint8Array(selection.length);
  await inBlocks(values.length, (start, end) => {
    for (let i = start; i < end; i++) values[i] = bitAt(bits, i);
  });
  return { values, mask };
}

/**
 * Copies a column to a device, with its chunks joined. Strings and dictionaries become `int32` codes
 * that sort as that key would. Booleans become `uint8`.
 *
 * A dictionary of numbers gives codes too, whose mean is not the values' mean. For its values, upload
 * `vectorFromArray([...vector], vector.type.dictionary)`.
 */
export async function uploadColumn(vector: Vector, options?: TableOptions): Promise<DeviceColumn> {
  const column = readVector(vector);
  const { device, signal } = readSettings(knownOptions(options, ['device', 'signal']));
  const kind = kindOf(column);
  const hasCodes = holdsStrings(column) || (kind === 'dictionary' && isSortable(column));
  if (!hasCodes && kind !== 'number' && kind !== 'bool') {
    throw codedError(
      'ERR_INVALID_ARG_TYPE',
      `vector has type ${typeText(column.type)}, which has no dtype; a device takes numbers, booleans, ` +
        'dates, times, timestamps, durations, strings, bytes and dictionaries',
    );
  }
  const selection = allRows(column.chunks);
  const host = hasCodes
    ? await codesOf(column, selection, new Taker(classesOfVector(vector), signal), signal)
    : await numbersOf(column, selection, signal);

  const dtype = kind === 'number' ? dtypeOf(column) : undefined;
  const values = await device.uploadAsync(host.values, { dtype, signal });
  let mask: DeviceColumn['mask'];
  try {
    const words =
      host.mask && new Uint32Array(host.mask.buffer, 0, Math.ceil(selection.length / 32));
    mask = words && (await device.uploadAsync(words, { signal }));
    if (mask) device.addon.setValidity(values.nativeId, mask.nativeId);
    return new DeviceColumn(values, mask, host.dictionary);
  } catch (error) {
    values.dispose();
    mask?.dispose();
    throw error;
  }
}
