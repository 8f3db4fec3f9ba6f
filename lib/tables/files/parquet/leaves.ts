// Cuts columns into leaves for the codec to encode. A leaf keeps the structs and lists above it, which
// give its levels, and none of their other fields.
import * as arrow from 'apache-arrow';

import { isDictionary } from '../../external/schema.js';
import { altered } from '../../memory/classes.js';
import { convert, TWELVE_BYTES } from '../convert.js';
import { childrenOf, meaningOf, streamOf, plainText, textKindOf, type Field } from '../fields.js';
import type { LeafRows } from './protocol.js';

/** A row group lists all of an unordered dictionary's entries if there are no more than this, or if it is the first. */
const MOST_REPEATED_ENTRIES = 2 ** 16;

export interface Leaf {
  /** The fields from its column down to itself. */
  fields: Field[];
  /** The position of each of those. */
  path: number[];
}

export function leavesOf(columns: Field[], above: Leaf = { fields: [], path: [] }): Leaf[] {
  return columns.flatMap((field, i) => {
    const leaf = { fields: [...above.fields, field], path: [...above.path, i] };
    const children = childrenOf(field.type);
    return children.length > 0 ? leavesOf(children, leaf) : leaf;
  });
}

/** Whether Parquet defines an order for its values, and the codec knows it. */
export function hasOrder({ fields }: Leaf): boolean {
  const isOrderless = fields.some((field) => /^(unknown|INT\d|GEO)/.test(meaningOf(field)));
  return !isOrderless && fields.at(-1)!.typeId !== arrow.Type.Interval;
}

/** The type in which the codec gets values of the type `own`, which are to become the output's `field`. */
function encodedType(field: Field, own: arrow.DataType): arrow.DataType {
  const { type } = field;
  if (type.typeId === arrow.Type.Interval || meaningOf(field) === 'INT96') return TWELVE_BYTES;
  if (meaningOf(field) === 'INT128') return new arrow.FixedSizeBinary(16);
  // apache-arrow writes a wrong count for nulls in a list, and the codec fails on one digit in 32 bits.
  if (type.typeId === arrow.Type.Null) return new arrow.Int32();
  if (!isDictionary(own) && arrow.DataType.isDecimal(type) && type.precision === 1)
    return altered(type, { precision: 2 });
  if (!isDictionary(own)) return textKindOf(own) ? own : type;
  const entries = isDictionary(type) ? (type.dictionary as arrow.DataType) : type;
  const text = textKindOf(entries);
  return new arrow.Dictionary(text ? plainText(text) : entries, new arrow.Int32(), 0);
}

function onlyChild(type: arrow.DataType, child: Field): arrow.DataType {
  return type.typeId === arrow.Type.Map
    ? new arrow.List(child)
    : altered(type, { children: [child] });
}

/** A column with one leaf, and that leaf's own data. */
function pruned({ fields, path }: Leaf, depth: number, data: arrow.Data): [arrow.Data, arrow.Data] {
  if (depth === fields.length - 1) {
    const leaf = convert(data, encodedType(fields[depth]!, data.type));
    return [leaf, leaf];
  }
  const [child, leaf] = pruned({ fields, path }, depth + 1, data.children[path[depth + 1]!]!);
  const type = onlyChild(data.type, new arrow.Field('c', child.type, fields[depth + 1]!.nullable));
  return [data.clone(type, data.offset, data.length, data.nullCount, data as never, [child]), leaf];
}

/** Rows that have each entry of the leaf's dictionary in turn. */
function entryRows(like: arrow.Data, length: number): arrow.Data {
  const { type, dictionary, children, valueOffsets } = like;
  const counting = (count: number, most: number): Int32Array =>
    new Int32Array(count).map((_, i) => Math.min(i, most));
  if (dictionary)
    return new arrow.Data(
      type,
      0,
      length,
      0,
      [undefined, counting(length, dictionary.length - 1)] as never,
      [],
      dictionary,
    );
  const steps = valueOffsets && counting(length + 1, length);
  const offsets =
    (valueOffsets as unknown) instanceof BigInt64Array ? BigInt64Array.from(steps, BigInt) : steps;
  return new arrow.Data(type, 0, length, 0, [offsets] as never, [
    entryRows(children[0]!, length * like.stride),
  ]);
}

function hasNaN(data: arrow.Data): boolean {
  if (data.dictionary) return data.dictionary.data.some(hasNaN);
  if (data.typeId !== arrow.Type.Float) return false;
  const values = data.values as Float64Array | Uint16Array;
  const isHalf = values instanceof Uint16Array;
  for (let i = 0; i < data.length; i++)
    if ((isHalf ? (values[i]! & 0x7fff) > 0x7c00 : Number.isNaN(values[i])) && data.getValid(i))
      return true;
  return false;
}

/** `blocks` has the leaf's column of each block of a row group, and at least one. */
export function leafRows(leaf: Leaf, blocks: arrow.Data[], isFirstGroup: boolean): LeafRows {
  const [column, field] = [leaf.fields[0]!, leaf.fields.at(-1)!];
  const parts = blocks.map((block) => pruned(leaf, 0, block));
  const [first, { dictionary }] = parts[0]!;
  const batches = parts.map(([own]) => own).filter(({ length }) => length > 0);
  let entries: number | undefined;
  if (isDictionary(field.type)) {
    const listsAll =
      isFirstGroup || field.type.isOrdered || dictionary!.length <= MOST_REPEATED_ENTRIES;
    entries = listsAll && batches.length > 0 ? dictionary!.length : 0;
    if (entries > 0) batches.unshift(entryRows(first, entries));
  }
  const type = new arrow.Struct([new arrow.Field('c', first.type, column.nullable)]);
  const chunks = batches.map((own) =>
    arrow.makeData({ type, length: own.length, children: [own] }),
  );
  return {
    column: column.name,
    stream: streamOf({ type, metadata: new Map() }, chunks),
    // Bounds leave NaN out, and some readers would skip its rows by them.
    hasBounds: hasOrder(leaf) && !parts.some(([, own]) => hasNaN(own)),
    entries,
  };
}
