// Tables as plain JavaScript values, and their order by a comparator on those.
import { DataType, Field, tableFromIPC, tableToIPC, Utf8 } from 'apache-arrow';
import { expect } from 'vitest';

import { argsortTable } from '../../lib/tables/index.js';
import { range } from './data.js';

function plain(value) {
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (ArrayBuffer.isView(value)) return Array.from(value);
  const json = value?.toJSON?.() ?? value;
  if (Array.isArray(json)) return json.map(plain);
  return json?.constructor === Object
    ? Object.fromEntries(Object.entries(json).map(([name, inner]) => [name, plain(inner)]))
    : json;
}

/** Each row as a list, since names may repeat. */
export function rowsOf(table) {
  const columns = table.schema.fields.map((_, number) => table.getChildAt(number));
  return range(table.numRows).map((row) => columns.map((column) => plain(column.get(row))));
}

export function throughIPC(table, format = 'stream') {
  return tableFromIPC(tableToIPC(table, format));
}

const DAY_NANOSECONDS = 86_400n * 10n ** 9n;

/** Arrow gives years and months; days and milliseconds; or months, days and two halves. */
function lengthOfInterval(words, unit) {
  const [a, b, low, high] = Array.from(words, BigInt);
  if (unit === 0) return 12n * a + b;
  if (unit === 1) return a * DAY_NANOSECONDS + b * 10n ** 6n;
  return (30n * a + b) * DAY_NANOSECONDS + (high << 32n) + BigInt.asUintN(32, low);
}

function comparable(value, type) {
  if (value === null) return null;
  if (DataType.isDictionary(type)) return comparable(value, type.dictionary);
  if (DataType.isInterval(type)) return lengthOfInterval(value, type.unit);
  if (!DataType.isDecimal(type)) return typeof value === 'string' ? Buffer.from(value) : value;
  const bits = Array.from(value).reduceRight((high, word) => (high << 32n) | BigInt(word), 0n);
  return BigInt.asIntN(type.bitWidth, bits);
}

function keyValues(table, column) {
  if (table.numRows === 0) return [];
  const [first, ...path] = [column].flat();
  const top = typeof first === 'number' ? table.getChildAt(first) : table.getChild(first);
  const vectors = [top];
  for (const name of path) vectors.push(vectors.at(-1).getChild(name));
  const vector = vectors.at(-1);
  return range(table.numRows).map((row) =>
    vectors.every((parent) => parent.isValid(row))
      ? comparable(vector.get(row), vector.type)
      : null,
  );
}

function comparatorOf(table, key) {
  const { column, descending, nulls, nan } = typeof key === 'object' ? key : { column: key };
  const values = keyValues(table, column);
  const kindOf = (value) => {
    if (value === null) return nulls === 'first' ? -2 : 2;
    return Number.isNaN(value) ? (nan === 'first' ? -1 : 1) : 0;
  };
  return (i, j) => {
    const [a, b] = [values[i], values[j]];
    if (kindOf(a) !== 0 || kindOf(b) !== 0) return kindOf(a) - kindOf(b);
    const order = a instanceof Uint8Array ? Buffer.compare(a, b) : Number(a > b) - Number(a < b);
    return descending ? -order : order;
  };
}

function comparatorOfAll(table, keys) {
  const comparators = keys.map((key) => comparatorOf(table, key));
  return (i, j) => comparators.reduce((order, compare) => order || compare(i, j), 0);
}

/** Dictionaries compare by their values. */
export function referenceRows(table, by) {
  return range(table.numRows).sort(comparatorOfAll(table, by));
}

export function referenceTopk(table, k, by, groupBy = []) {
  const compareGroups = comparatorOfAll(table, groupBy);
  const order = referenceRows(table, [...groupBy, ...by]);
  return order.filter((row, i) => i < k || compareGroups(order[i - k], row) !== 0);
}

/** Runs `work` under a memory limit that leaves it `bytes`. */
export async function withRoomFor(device, bytes, work) {
  const { limitBytes, liveBytes } = device.memory();
  device.setMemoryLimit(liveBytes + bytes);
  try {
    await work();
  } finally {
    device.setMemoryLimit(limitBytes);
  }
}

export const utf8 = new Utf8();
export const item = (type) => new Field('item', type, true);
export const columnOf = (table, name) => [...table.getChild(name)];
export const orderOf = async (...given) => [...(await argsortTable(...given))];
export const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });
