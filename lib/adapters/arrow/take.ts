// Copies chosen rows of an Arrow column of any type into one new chunk.
import {
  Type,
  UnionMode,
  type Data,
  type DataType,
  type Dictionary,
  type Field,
  type Union,
  type Vector,
} from 'apache-arrow';

import { arrayLike, type Numbers } from '../../common/elements.js';
import { codedError } from '../../common/errors.js';
import { inBlocks } from '../../common/pace.js';
import { arrowOf } from './build.js';
import {
  bitAt,
  joinedDictionary,
  MOST_INLINE,
  offsetAt,
  validityOf,
  VIEW_BYTES,
} from './chunks.js';
import { distinctRows } from './groups.js';
import { childPicks, picksOf, type Picks } from './picks.js';

/** What a type needs beside its validity. */
interface Layout {
  type?: DataType;
  offsets?: Numbers;
  values?: Numbers;
  typeIds?: Numbers;
  children?: Data[];
  dictionary?: Vector;
  variadic?: Uint8Array[];
}

type Taker = (chunks: readonly Data[], picks: Picks) => Promise<Layout>;

/** Takes `stride` elements a row, bit for bit, in the widest words that all sources allow. */
async function takeFixed(
  sources: readonly Numbers[],
  stride: number,
  { chunk, row }: Picks,
): Promise<Numbers> {
  const rowBytes = stride * sources[0]!.BYTES_PER_ELEMENT;
  const alignment = sources.reduce((bits, { byteOffset }) => bits | byteOffset, rowBytes);
  const Words = alignment % 4 === 0 ? Uint32Array : alignment % 2 === 0 ? Uint16Array : Uint8Array;
  const size = Words.BYTES_PER_ELEMENT;
  const from = sources.map(
    ({ buffer, byteOffset, byteLength }) =>
      new Words(buffer as ArrayBuffer, byteOffset, Math.floor(byteLength / size)),
  );
  const words = rowBytes / size;
  const to = new Words(row.length * words);
  await inBlocks(row.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const source = from[chunk[i]!]!;
      for (let word = 0; word < words; word++)
        to[i * words + word] = source[row[i]! * words + word]!;
    }
  });
  return arrayLike(sources[0]!, to.buffer);
}

/** A chunk without a bitmap gives ones. */
async function takeBits(
  chunks: readonly Data[],
  bitmaps: readonly (Uint8Array | undefined)[],
  { chunk, row }: Picks,
): Promise<Uint8Array> {
  const bits = new Uint8Array(8 * Math.ceil(row.length / 64));
  await inBlocks(row.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const bitmap = bitmaps[chunk[i]!];
      bits[i >>> 3]! |=
        (bitmap ? bitAt(bitmap, chunks[chunk[i]!]!.offset + row[i]!) : 1) << (i & 7);
    }
  });
  return bits;
}

function valuesOf(chunks: readonly Data[]): Numbers[] {
  return chunks.map(({ values }) => values as Numbers);
}

/** The offsets of the picked strings or lists, once they lie end to end. */
async function takeOffsets(
  chunks: readonly Data[],
  { chunk, row }: Picks,
): Promise<[Int32Array, Numbers]> {
  const offsets = new Int32Array(row.length + 1);
  await inBlocks(row.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const from = chunks[chunk[i]!]!;
      const next = offsets[i]! + offsetAt(from, row[i]! + 1) - offsetAt(from, row[i]!);
      if (next >= 2 ** 31) {
        throw codedError(
          'ERR_OUT_OF_RANGE',
          `a column of type ${String(from.type)} may hold 2^31 - 1 bytes or elements, but has more; use argsortTable`,
        );
      }
      offsets[i + 1] = next;
    }
  });
  const isLarge = (chunks[0]!.valueOffsets as Numbers).BYTES_PER_ELEMENT === 8;
  return [offsets, isLarge ? BigInt64Array.from(offsets, BigInt) : offsets];
}

async function takeChild(chunks: readonly Data[], number: number, picks: Picks): Promise<Data> {
  const field = chunks[0]!.type.children[number] as Field;
  const child = await take(
    chunks.map(({ children }) => children[number]!),
    picks,
  );
  if (child.type === chunks[0]!.children[number]!.type) return child;
  throw codedError(
    'ERR_OUT_OF_RANGE',
    `the dictionaries of the nested field '${field.name}' together have more entries than ${String(field.type)} can index`,
  );
}

async function takeChildren(
  chunks: readonly Data[],
  picksOfChild: (child: number) => Picks,
): Promise<Data[]> {
  const children = [];
  for (const number of chunks[0]!.children.keys())
    children.push(await takeChild(chunks, number, picksOfChild(number)));
  return children;
}

const fixed: Taker = async (chunks, picks) => ({
  values: await takeFixed(valuesOf(chunks), chunks[0]!.stride, picks),
});

const strings: Taker = async (chunks, picks) => {
  const [starts, offsets] = await takeOffsets(chunks, picks);
  const values = new Uint8Array(starts.at(-1)!);
  await inBlocks(picks.row.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const chunk = chunks[picks.chunk[i]!]!;
      const bytes = chunk.values as Uint8Array;
      const [from, to, size] = [
        offsetAt(chunk, picks.row[i]!),
        starts[i]!,
        starts[i + 1]! - starts[i]!,
      ];
      if (size > 64) values.set(bytes.subarray(from, from + size), to);
      else for (let byte = 0; byte < size; byte++) values[to + byte] = bytes[from + byte]!;
    }
  });
  return { offsets, values };
};

/** The bytes of long strings stay in the input's buffers. */
const views: Taker = async (chunks, picks) => {
  const values = await takeFixed(valuesOf(chunks), VIEW_BYTES, picks);
  const words = new Int32Array(values.buffer);
  let buffers = 0;
  const bases = chunks.map(({ variadicBuffers: { length } }) => (buffers += length) - length);
  await inBlocks(picks.row.length, (start, end) => {
    for (let i = start; i < end; i++)
      if (words[4 * i]! > MOST_INLINE) words[4 * i + 2]! += bases[picks.chunk[i]!]!;
  });
  return { values, variadic: chunks.flatMap(({ variadicBuffers }) => variadicBuffers) };
};

const lists: Taker = async (chunks, picks) => {
  const [starts, offsets] = await takeOffsets(chunks, picks);
  const elements = await childPicks(
    picks,
    (i) => starts[i]!,
    (chunk, row) => offsetAt(chunks[chunk]!, row),
  );
  return { offsets, children: await takeChildren(chunks, () => elements) };
};

const fixedLists: Taker = async (chunks, picks) => {
  const { stride } = chunks[0]!;
  const elements = await childPicks(
    picks,
    (i) => i * stride,
    (_, row) => row * stride,
  );
  return { children: await takeChildren(chunks, () => elements) };
};

const unions: Taker = async (chunks, picks) => {
  const type = chunks[0]!.type as Union;
  const typeIds = await takeFixed(
    chunks.map((chunk) => chunk.typeIds as Numbers),
    1,
    picks,
  );
  if (type.mode === UnionMode.Sparse)
    return { typeIds, children: await takeChildren(chunks, () => picks) };
  const ofChildren = type.children.map(() => ({ chunk: [] as number[], row: [] as number[] }));
  const offsets = picks.row.map((row, i) => {
    const own = ofChildren[type.typeIdToChildIndex[typeIds[i] as number]!]!;
    own.chunk.push(picks.chunk[i]!);
    return own.row.push(offsetAt(chunks[picks.chunk[i]!]!, row)) - 1;
  });
  const children = await takeChildren(chunks, (child) => ({
    chunk: Int32Array.from(ofChildren[child]!.chunk),
    row: Int32Array.from(ofChildren[child]!.row),
  }));
  return { typeIds, offsets, children };
};

/**
 * Several dictionaries become one with no repeats: Polars refuses pieces, and pandas repeats. Where that
 * outgrows the codes, those widen to int32.
 */
const dictionaries: Taker = async (chunks, picks) => {
  const arrow = arrowOf(chunks[0]!);
  const type = chunks[0]!.type as Dictionary;
  const { entries, bases } = joinedDictionary(chunks);
  const pieces = entries.filter(({ length }) => length > 0);
  const codes = await takeFixed(valuesOf(chunks), 1, picks);
  if (pieces.length === 0) return { values: codes, dictionary: chunks[0]!.dictionary! };
  if (pieces.length === 1) return { values: codes, dictionary: new arrow.Vector(pieces) };

  const { firsts, places } = await distinctRows(pieces);
  const dictionary = new arrow.Vector([await take(pieces, await picksOf(pieces, firsts))]);
  const { bitWidth, isSigned } = type.indices;
  const widens = firsts.length > 2 ** (bitWidth - Number(isSigned));
  const values = widens ? new Int32Array(codes.length) : codes;
  await inBlocks(codes.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const place = places[bases[picks.chunk[i]!]! + Number(codes[i])] ?? 0; // A null's code is arbitrary.
      values[i] = bitWidth > 32 ? BigInt(place) : place;
    }
  });
  if (!widens) return { values, dictionary };
  const wider = new arrow.Dictionary(type.dictionary, new arrow.Int32(), type.id, type.isOrdered);
  return { values, dictionary, type: wider };
};

/** Any other type has values of a fixed size. */
const TAKERS: Partial<Record<string, Taker>> = {
  Null: async () => ({}),
  Bool: async (chunks, picks) => ({
    values: await takeBits(chunks, valuesOf(chunks) as Uint8Array[], picks),
  }),
  Utf8: strings,
  LargeUtf8: strings,
  Binary: strings,
  LargeBinary: strings,
  Utf8View: views,
  BinaryView: views,
  List: lists,
  LargeList: lists,
  Map: lists,
  FixedSizeList: fixedLists,
  Struct: async (chunks, picks) => ({ children: await takeChildren(chunks, () => picks) }),
  Union: unions,
  Dictionary: dictionaries,
};

/** There must be a chunk. */
export async function take(chunks: readonly Data[], picks: Picks): Promise<Data> {
  const first = chunks[0]!;
  const { length } = picks.row;
  const { type = first.type, ...layout } = await (TAKERS[Type[first.typeId]] ?? fixed)(
    chunks,
    picks,
  );
  const isNull = type.typeId === Type.Null;
  const bitmaps = isNull ? [] : chunks.map(validityOf);
  const validity = bitmaps.some(Boolean)
    ? await takeBits(chunks, bitmaps, picks)
    : new Uint8Array(0);
  const nullCount = isNull ? length : validity.length > 0 ? -1 : 0; // Arrow counts when it sees -1.
  const buffers = [layout.offsets, layout.values, validity, layout.typeIds] as Data['buffers'];
  return new (arrowOf(first).Data)(
    type,
    0,
    length,
    nullCount,
    buffers,
    layout.children,
    layout.dictionary,
    layout.variadic,
  );
}
