// Gives a column's values another type that holds them. Most casts reuse its buffers; the others
// check each value, and throw for one that wouldn't survive.
import * as arrow from 'apache-arrow';

import { isDictionary } from '../external/schema.js';
import { typeText } from '../memory/column.js';
import { childrenOf, isList, positionsOf, textKindOf, typeNameOf } from './fields.js';

const { Type, TimeUnit, IntervalUnit } = arrow;

type Data = arrow.Data;
type DataType = arrow.DataType;
type Offsets = Int32Array | BigInt64Array;

/** Parquet's INT96 and INTERVAL have this many bytes. */
export const TWELVE_BYTES = new arrow.FixedSizeBinary(12);
/**
 * An INT96 has the nanoseconds in its low 8 bytes and the day in its high 4. Sign-extended to 128
 * bits, it sorts as a decimal.
 */
export const WIDE_INT96 = new arrow.Decimal(0, 38, 128);

const MS_PER_DAY = 86_400_000n;
const NS_PER_MS = 1_000_000n;
const JULIAN_DAY_OF_1970 = 2_440_588n;
const VIEW = { bytes: 16, mostInline: 12 };

const isLarge = (type: DataType): boolean => typeNameOf(type).startsWith('Large');

function viewAs<T>(
  Class: new (buffer: ArrayBufferLike, at: number, length: number) => T,
  values: unknown,
): T {
  const { buffer, byteOffset, byteLength } = values as Uint8Array;
  const size = (Class as unknown as Int32ArrayConstructor).BYTES_PER_ELEMENT;
  return new Class(buffer, byteOffset, Math.floor(byteLength / size));
}

function dataOf(
  like: Data,
  type: DataType,
  buffers: { offsets?: unknown; values?: unknown },
  children: Data[] = [],
): Data {
  const { offset, length, nullCount, nullBitmap, typeIds, variadicBuffers } = like;
  const own = [buffers.offsets, buffers.values, nullBitmap, typeIds] as Data['buffers'];
  const viewed = like.typeId === type.typeId ? variadicBuffers : [];
  return new arrow.Data(type, offset, length, nullCount, own, children, undefined, viewed);
}

function unexpected(data: Data, type: DataType): Error {
  return new Error(`its values are ${typeText(data.type)}, where ${typeText(type)} was expected`);
}

function widthOf(type: DataType): number {
  return (
    new arrow.Data(type, 0, 0).stride * (type.ArrayType as Int32ArrayConstructor).BYTES_PER_ELEMENT
  );
}

export function nullsOf(type: DataType, length: number): Data {
  if (type.typeId === Type.Null) return arrow.makeData({ type: type as arrow.Null, length });
  const nullBitmap = new Uint8Array(Math.ceil(length / 8));
  const like = { offset: 0, length, nullCount: length, nullBitmap } as Data;
  const hasOffsets = /^(Large)?(Utf8|Binary|List)$|^Map$/.test(typeNameOf(type));
  const offsets = hasOffsets
    ? new (isLarge(type) ? BigInt64Array : Int32Array)(length + 1)
    : undefined;
  const childLength = hasOffsets
    ? 0
    : length * ((type as Partial<arrow.FixedSizeList>).listSize ?? 1);
  if (isList(type) || type.typeId === Type.Struct)
    return dataOf(
      like,
      type,
      { offsets },
      childrenOf(type).map((child) => nullsOf(child.type, childLength)),
    );
  const own = isDictionary(type) ? type.indices : type;
  const values = viewAs(
    own.ArrayType as Int32ArrayConstructor,
    new Uint8Array(hasOffsets ? 0 : length * widthOf(own)),
  );
  const data = dataOf(like, type, { offsets, values });
  if (isDictionary(type))
    data.dictionary = new arrow.Vector([nullsOf(type.dictionary as DataType, 0)]);
  return data;
}

function offsetsAs(type: DataType, offsets: Offsets | undefined): Offsets | undefined {
  if (!offsets || isLarge(type) === offsets instanceof BigInt64Array) return offsets;
  if (offsets instanceof BigInt64Array) {
    if (offsets.at(-1)! >= 2 ** 31) throw new Error('it has 2 GiB or more in one batch');
    return Int32Array.from(offsets, Number);
  }
  const halves = new Int32Array(2 * offsets.length);
  for (let i = 0; i < offsets.length; i++) halves[2 * i] = offsets[i]!;
  return new BigInt64Array(halves.buffer);
}

function textFromViews(data: Data, type: DataType): Data {
  const [bytes, words] = [viewAs(Uint8Array, data.values), viewAs(Int32Array, data.values)];
  const offsets = new Int32Array(data.length + 1);
  let total = 0;
  for (let row = 0; row < data.length; row++)
    offsets[row + 1] = total += data.getValid(row) ? words[4 * row]! : 0;
  if (total >= 2 ** 31) throw new Error('it has 2 GiB or more in one batch');
  const values = new Uint8Array(total);
  for (let row = 0; row < data.length; row++) {
    const size = offsets[row + 1]! - offsets[row]!;
    const isInline = size <= VIEW.mostInline;
    const start = isInline ? row * VIEW.bytes + 4 : words[4 * row + 3]!;
    const text = (isInline ? bytes : data.variadicBuffers[words[4 * row + 2]!])?.subarray(
      start,
      start + size,
    );
    if (text?.length !== size) throw new Error('it is damaged: a view points outside its buffers');
    values.set(text, offsets[row]);
  }
  return dataOf(data, type, { offsets: offsetsAs(type, offsets), values });
}

/** The views point into the data's own bytes. */
function viewsFromText(data: Data, type: DataType): Data {
  const offsets = offsetsAs(type, data.valueOffsets as Offsets) as Int32Array;
  const text = data.values as Uint8Array;
  const bytes = new Uint8Array(data.length * VIEW.bytes);
  const words = new Int32Array(bytes.buffer);
  for (let row = 0; row < data.length; row++) {
    const start = offsets[row]!;
    const size = (words[4 * row] = offsets[row + 1]! - start);
    const copied = size > VIEW.mostInline ? 4 : size;
    for (let i = 0; i < copied; i++) bytes[row * VIEW.bytes + 4 + i] = text[start + i]!;
    if (copied < size) words[4 * row + 3] = start;
  }
  return Object.assign(dataOf(data, type, { values: bytes }), { variadicBuffers: [text] });
}

/** Reads one value at a byte position, and writes it at another. */
type Conversion = (from: DataView, at: number, to: DataView, into: number) => void;

function int64(value: bigint, what: string): bigint {
  if (BigInt.asIntN(64, value) !== value)
    throw new Error(`it has a timestamp that ${what} can't hold`);
  return value;
}

function intervalTo(unit: arrow.IntervalUnit): Conversion {
  return (from, at, to, into) => {
    const word = (i: number): number => from.getInt32(at + 4 * i, true);
    let parts = [word(0), 0, 0];
    if (unit === IntervalUnit.DAY_TIME) parts = [0, word(0), word(1)];
    if (unit === IntervalUnit.MONTH_DAY_NANO) {
      const nanoseconds = from.getBigInt64(at + 8, true);
      parts = [word(0), word(1), nanoseconds % NS_PER_MS ? -1 : Number(nanoseconds / NS_PER_MS)];
    }
    if (parts.some((part) => part < 0 || part >= 2 ** 32))
      throw new Error("Parquet's intervals have no sign, and count up to 2^32 whole milliseconds");
    parts.forEach((part, i) => to.setUint32(into + 4 * i, part, true));
  };
}

function int96To(unit: arrow.TimeUnit): Conversion {
  const [step, name] = unit === TimeUnit.NANOSECOND ? [1n, 'nanoseconds'] : [1000n, 'microseconds'];
  return (from, at, to, into) => {
    const days = BigInt(from.getInt32(at + 8, true)) - JULIAN_DAY_OF_1970;
    const nanoseconds = days * MS_PER_DAY * NS_PER_MS + from.getBigInt64(at, true);
    if (nanoseconds % step)
      throw new Error('it needs nanoseconds, but has dates outside their range of 1677 to 2262');
    to.setBigInt64(into, int64(nanoseconds / step, name), true);
  };
}

const copyTwelve: Conversion = (from, at, to, into) => {
  for (let i = 0; i < 12; i += 4) to.setInt32(into + i, from.getInt32(at + i));
};

/** Undefined if the bytes stay as they are. */
function conversionOf(source: DataType, target: DataType): Conversion | undefined {
  const { unit: old } = source as arrow.Timestamp;
  const { unit } = target as arrow.Timestamp;
  switch (`${typeNameOf(source)} to ${typeNameOf(target)}`) {
    // Parquet has no unit of seconds, so these two cases turn seconds into milliseconds.
    case 'Timestamp to Timestamp':
      if (old === unit) return undefined;
      return (from, at, to, into) =>
        to.setBigInt64(into, int64(from.getBigInt64(at, true) * 1000n, 'milliseconds'), true);
    case 'Time to Time':
      if (old === unit) return undefined;
      return (from, at, to, into) => {
        const milliseconds = 1000 * from.getInt32(at, true);
        if (milliseconds !== (milliseconds | 0))
          throw new Error('it has a time that is no time of day');
        to.setInt32(into, milliseconds, true);
      };
    case 'Date to Date':
      if (old === unit) return undefined;
      return (from, at, to, into) => {
        const milliseconds = from.getBigInt64(at, true);
        const days = Number(milliseconds / MS_PER_DAY) | 0;
        if (BigInt(days) * MS_PER_DAY !== milliseconds)
          throw new Error("Parquet's dates are whole days, and one of these isn't");
        to.setInt32(into, days, true);
      };
    case 'Interval to FixedSizeBinary':
      return intervalTo((source as arrow.Interval).unit);
    case 'FixedSizeBinary to Interval':
      return (from, at, to, into) => {
        if (from.getBigUint64(at, true) & 0x8000_0000_8000_0000n)
          throw new Error('it has an interval of over 2^31 months or days');
        copyTwelve(from, at, to, into);
        to.setBigInt64(into + 8, BigInt(from.getUint32(at + 8, true)) * NS_PER_MS, true);
      };
    case 'FixedSizeBinary to Decimal':
      if (widthOf(source) === widthOf(target)) return undefined;
      return (from, at, to, into) => {
        copyTwelve(from, at, to, into);
        to.setInt32(into + 12, from.getInt32(at + 8, true) >> 31);
      };
    case 'Decimal to FixedSizeBinary':
      return widthOf(source) === widthOf(target) ? undefined : copyTwelve;
    case 'Decimal to Timestamp':
      return int96To(unit);
    default:
      return undefined;
  }
}

function fixedAs(data: Data, type: DataType): Data {
  const [oldWidth, width] = [widthOf(data.type), widthOf(type)];
  const conversion = conversionOf(data.type, type);
  let values = data.values as Uint8Array;
  if (conversion) {
    const from = new DataView(values.buffer, values.byteOffset, values.byteLength);
    const to = new DataView((values = new Uint8Array(data.length * width)).buffer);
    for (let row = 0; row < data.length; row++)
      if (data.getValid(row)) conversion(from, row * oldWidth, to, row * width);
  } else if (oldWidth !== width || data.valueOffsets) {
    throw unexpected(data, type);
  }
  return dataOf(data, type, { values: viewAs(type.ArrayType as Int32ArrayConstructor, values) });
}

function dictionaryAs(data: Data, type: arrow.Dictionary): Data {
  const Codes = type.indices.ArrayType as Int32ArrayConstructor;
  let values = data.values as Int32Array;
  if (values.constructor !== Codes) {
    const areNumbers = values.BYTES_PER_ELEMENT < 8 && Codes.BYTES_PER_ELEMENT < 8;
    values = areNumbers
      ? new Codes(values)
      : Codes.from(values, (Codes.BYTES_PER_ELEMENT < 8 ? Number : BigInt) as NumberConstructor);
  }
  const entries = type.dictionary as DataType;
  const old = data.dictionary!;
  const isSame = String(old.type) === String(entries);
  const dictionary = isSame
    ? old
    : new arrow.Vector(old.data.map((piece) => convert(piece, entries)));
  return Object.assign(dataOf(data, type, { values }), { dictionary });
}

/** `type` must be one that the data's own was joined into, or that stands for it in a Parquet file. */
export function convert(data: Data, type: DataType): Data {
  if (data.type === type) return data;
  if (data.typeId === Type.Null || type.typeId === Type.Null) return nullsOf(type, data.length);
  if (isDictionary(type) !== isDictionary(data.type)) throw unexpected(data, type);
  if (isDictionary(type)) return dictionaryAs(data, type);
  const { valueOffsets, values } = data as { valueOffsets?: Offsets; values?: unknown };
  if (textKindOf(type)) {
    if (data.typeId !== type.typeId && typeNameOf(data.type).endsWith('View'))
      return textFromViews(data, type);
    if (data.typeId !== type.typeId && typeNameOf(type).endsWith('View'))
      return viewsFromText(data, type);
    return dataOf(data, type, { offsets: offsetsAs(type, valueOffsets), values });
  }
  if (!type.children) return fixedAs(data, type);
  if (Boolean(valueOffsets) === (type.typeId === Type.FixedSizeList) && isList(type))
    throw unexpected(data, type);
  const fields = childrenOf(type);
  const byName = positionsOf(fields, childrenOf(data.type));
  const children = fields.map((field, i) =>
    convert(data.children[byName.includes(-1) ? i : byName[i]!]!, field.type),
  );
  return dataOf(data, type, { offsets: offsetsAs(type, valueOffsets) }, children);
}
