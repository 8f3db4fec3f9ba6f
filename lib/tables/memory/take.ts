// Copies selected rows of Arrow columns of any type, each into one new chunk.
import {
  UnionMode,
  type Data,
  type DataType,
  type Dictionary,
  type FixedSizeList,
  type Union,
  type Vector,
} from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { codedError } from '../../common/errors.js';
import { pace } from '../../common/pace.js';
import { totalLength } from '../../common/totals.js';
import { altered, int32Like, type VectorClasses } from './classes.js';
import {
  arraysAsColumn,
  bitsOf,
  childOf,
  classOf,
  FIXED_WIDTH,
  fixedBuffers,
  hasWideOffsets,
  kindOf,
  offsetsOf,
  stringsOf,
  valuesOf,
  type Column,
} from './column.js';
import {
  entriesOf,
  isNested,
  joinDictionaries,
  takeCodes,
  type JoinedDictionaries,
} from './dictionaries.js';
import {
  runJob,
  uninitialised,
  type Mask,
  type RowSelection,
  type Rows,
  type Signal,
} from './jobs.js';
import { mergeDictionaries, type DictionaryMerge } from './merge-dictionaries.js';
import {
  allRows,
  copyOf,
  selectionOf,
  ROW_BYTES,
  takeBits,
  takeValidity,
  takeValues,
} from './selection.js';

/** What a chunk has beside its validity. */
interface Layout {
  type?: DataType;
  offsets?: Numbers;
  values?: Numbers;
  typeIds?: Numbers;
  children?: Data[];
  dictionary?: Vector;
  variadic?: Uint8Array[];
}

interface TakenDictionary {
  /** The chunks' own. */
  sources: (Vector | undefined)[];
  joined: JoinedDictionaries;
  merge: DictionaryMerge | undefined;
  dictionary: Vector;
}

/** Without `Vector`, a dictionary column gets its codes as they are, and no dictionary. */
type Classes = Pick<VectorClasses, 'Data'> & Partial<VectorClasses>;

/** What becomes of the dictionaries of a result. */
export interface DictionaryOptions {
  /** Those with these ids lose their unused entries when they are merged. */
  pruned?: ReadonlySet<number>;
  /** They may stay in pieces. A stream's steps ask for that, or each would copy all entries so far. */
  inPieces?: boolean;
}

const MOST_ELEMENTS = 2 ** 31 - 1;

function requireShortEnough({ name }: Column, { length }: RowSelection): void {
  if (length <= MOST_ELEMENTS) return;
  throw codedError(
    'ERR_OUT_OF_RANGE',
    `column '${name}' may hold 2^31 - 1 bytes or elements, but would have ${length}; ` +
      'use argsortTable, and takeTable on parts of its result',
  );
}

/** Makes the columns of one result, which may share dictionaries. */
export class Taker {
  readonly #classes: Classes;
  readonly #signal: Signal;
  readonly #options: DictionaryOptions;
  readonly #dictionaries = new Map<number, TakenDictionary>();
  readonly #reserved = new WeakMap<Column, ArrayBuffer>();

  constructor(classes: Classes, signal: Signal, options: DictionaryOptions = {}) {
    this.#classes = classes;
    this.#signal = signal;
    this.#options = options;
  }

  /**
   * Allocates the values of `rows` rows of each column that has a fixed width. V8 starts a full
   * collection for every 64 MiB of new buffers, unless one is running. So allocations that come
   * together share one, where each column's would otherwise mark the program's whole heap again.
   */
  async reserve(columns: readonly Column[], rows: number): Promise<void> {
    for (const column of columns) {
      if (!FIXED_WIDTH.includes(kindOf(column))) continue;
      await pace();
      const bytes = rows * valuesOf(column).width;
      this.#reserved.set(column, uninitialised(Uint8Array<ArrayBuffer>, bytes).buffer);
    }
  }

  async take(column: Column, selection: RowSelection): Promise<Data> {
    requireShortEnough(column, selection);
    const { mask, nullCount } = await takeValidity(column, selection, this.#signal);
    const { type = column.type, ...layout } = await this.#layout(column, selection, mask);
    const validity = kindOf(column) === 'null' ? undefined : (mask ?? new Uint8Array(0));
    const buffers = [layout.offsets, layout.values, validity, layout.typeIds] as Data['buffers'];
    const { children, dictionary, variadic } = layout;
    // prettier-ignore
    return new this.#classes.Data(
      type, 0, selection.length, nullCount, buffers, children, dictionary, variadic,
    );
  }

  /** The given rows of a column, which count through all its chunks. */
  async takeVector(column: Column, rows: Int32Array): Promise<Vector> {
    const selection = await selectionOf(column.chunks, rows, this.#signal);
    return new this.#classes.Vector!([await this.take(column, selection)]);
  }

  async #layout(column: Column, selection: RowSelection, mask: Mask): Promise<Layout> {
    switch (kindOf(column)) {
      case 'null':
        return {};
      case 'bool':
        return {
          values: (await takeBits({ column: bitsOf(column), selection }, this.#signal)).bits,
        };
      case 'string':
        return this.#strings(column, selection, mask);
      case 'view':
        return this.#views(
          { column: stringsOf(column), selection, mask },
          this.#reserved.get(column),
        );
      case 'list':
        return this.#lists(column, selection, mask);
      case 'fixedList': {
        const { listSize } = column.type as FixedSizeList;
        const [scale, length] = [selection.scale * listSize, selection.length * listSize];
        return this.#children(column, () => ({ ...selection, scale, length }));
      }
      case 'struct':
        return this.#children(column, () => selection);
      case 'union':
        return this.#union(column, selection);
      case 'dictionary':
        return this.#classes.Vector
          ? this.#codes(column, selection, mask)
          : this.#values(column, selection);
      default:
        return this.#values(column, selection);
    }
  }

  async #values(column: Column, selection: RowSelection): Promise<Layout> {
    const rows = { column: valuesOf(column), selection };
    return {
      values: await takeValues(classOf(column), rows, this.#signal, this.#reserved.get(column)),
    };
  }

  /** The selection of the rows' elements or bytes, and the rows' new offsets. */
  async #extents(
    source: { rows: Rows; views?: Uint8Array },
    wide = false,
  ): Promise<{ elements: RowSelection; offsets: Numbers }> {
    const count = source.rows.selection.length;
    const starts = uninitialised(BigUint64Array, count);
    const offsets = uninitialised(Int32Array, count + 1);
    const wideOffsets = wide ? uninitialised(BigInt64Array, count + 1) : undefined;
    const given = { ...source, starts, offsets, wideOffsets };
    const length = await runJob('takeExtents', given, count * ROW_BYTES, this.#signal);
    return { elements: { starts, offsets, scale: 1, length }, offsets: wideOffsets ?? offsets };
  }

  async #strings(column: Column, selection: RowSelection, mask: Mask): Promise<Layout> {
    const rows = { column: stringsOf(column), selection, mask };
    const { elements, offsets } = await this.#extents({ rows }, hasWideOffsets(column));
    requireShortEnough(column, elements);
    const bytes = { column: fixedBuffers(column, 1), selection: elements };
    return { offsets, values: await takeValues(Uint8Array, bytes, this.#signal) };
  }

  /**
   * Long strings are copied, so that a few rows don't keep, and write, all of the input's buffers.
   * The buffers are copied whole if many views share the strings, or if one buffer can't hold them.
   */
  async #views(rows: Rows, reserved: ArrayBuffer | undefined): Promise<Layout> {
    const buffers = rows.column.buffers as Uint8Array[];
    const views = await takeValues(Uint8Array, rows, this.#signal, reserved);
    if (totalLength(buffers) === 0) return { values: views, variadic: [] };
    const { elements } = await this.#extents({
      rows: { ...rows, column: { ...rows.column, values: [] } },
      views,
    });
    if (elements.length === 0) return { values: views, variadic: [] };
    const copies = elements.length <= Math.min(totalLength(buffers), MOST_ELEMENTS);
    const given = {
      views,
      starts: elements.starts,
      offsets: copies ? elements.offsets : undefined,
    };
    await runJob('repointViews', given, views.length, this.#signal);
    if (!copies) {
      const variadic = [];
      for (const buffer of buffers) variadic.push(await copyOf(buffer));
      return { values: views, variadic };
    }
    const bytes = { column: arraysAsColumn(buffers), selection: elements };
    return { values: views, variadic: [await takeValues(Uint8Array, bytes, this.#signal)] };
  }

  async #lists(column: Column, selection: RowSelection, mask: Mask): Promise<Layout> {
    const rows = { column: offsetsOf(column), selection, mask };
    const { elements, offsets } = await this.#extents({ rows }, hasWideOffsets(column));
    return { offsets, ...(await this.#children(column, () => elements)) };
  }

  async #children(
    column: Column,
    selectionOfChild: (child: number) => RowSelection,
  ): Promise<Layout> {
    const fields = column.type.children;
    const children: Data[] = [];
    for (const number of fields.keys()) {
      children.push(await this.take(childOf(column, number), selectionOfChild(number)));
    }
    if (fields.every(({ type }, i) => type === children[i]!.type)) return { children };
    const changed = fields.map((field, i) => field.clone({ type: children[i]!.type }));
    return { children, type: altered(column.type, { children: changed }) };
  }

  async #union(column: Column, selection: RowSelection): Promise<Layout> {
    const type = column.type as Union;
    const ids = { column: fixedBuffers(column, 1, ({ typeIds }) => typeIds), selection };
    const typeIds = await takeValues(Int8Array, ids, this.#signal);
    if (type.mode === UnionMode.Sparse) {
      return { typeIds, ...(await this.#children(column, () => selection)) };
    }
    const offsets = uninitialised(Int32Array, selection.length);
    const starts = uninitialised(BigUint64Array, selection.length);
    const childTypeIds = Int32Array.from(type.typeIds);
    const counts = new Int32Array(childTypeIds.length);
    const rows = { column: offsetsOf(column), selection };
    const given = { rows, typeIds, childTypeIds, offsets, starts, counts };
    await runJob('takeUnionOffsets', given, selection.length * ROW_BYTES, this.#signal);
    let end = 0;
    const ofChildren = Array.from(counts, (length) => ({
      starts: starts.subarray(end, (end += length)),
      scale: 1,
      length,
    }));
    return { typeIds, offsets, ...(await this.#children(column, (child) => ofChildren[child]!)) };
  }

  /** Where a merged dictionary outgrows the codes, those widen to `int32`. */
  async #codes(column: Column, selection: RowSelection, mask: Mask): Promise<Layout> {
    const { joined, merge, dictionary } = await this.#dictionary(column, selection, mask);
    if (!merge) return { ...(await this.#values(column, selection)), dictionary };
    const given = column.type as Dictionary;
    const fits =
      dictionary.length <= 2 ** (given.indices.bitWidth - Number(given.indices.isSigned));
    const indices = fits ? given.indices : (int32Like(given.indices) as Dictionary['indices']);
    const isOrdered = given.isOrdered && merge.keepsOrder;
    const isSame = fits && isOrdered === given.isOrdered && dictionary.type === given.dictionary;
    const type = isSame
      ? given
      : altered(given, { indices, isOrdered, dictionary: dictionary.type });
    const translation = { joined, table: merge.table, nullCode: 0 };
    const Class = classOf({ ...column, type });
    const values = await takeCodes(Class, { column, selection, mask }, translation, this.#signal);
    return { values, dictionary, type };
  }

  /** Arrow writes columns with one id only if they have the very same dictionary. */
  async #dictionary(column: Column, selection: RowSelection, mask: Mask): Promise<TakenDictionary> {
    const { id } = column.type as Dictionary;
    const sources = column.chunks.map(({ dictionary }) => dictionary);
    const known = this.#dictionaries.get(id);
    const isShared = known?.sources.length === sources.length;
    if (isShared && known.sources.every((source, i) => source === sources[i])) return known;

    const joined = joinDictionaries(column);
    const { entries } = joined;
    let merge: DictionaryMerge | undefined;
    let dictionary = sources.find((source) => source?.length === joined.length);
    if (joined.ranges.length > 1) {
      const findUsed = (): Promise<Int32Array> => {
        const translation = { joined, nullCode: -1 };
        return takeCodes(Int32Array, { column, selection, mask }, translation, this.#signal);
      };
      const prunes = this.#options.pruned?.has(id);
      merge = await mergeDictionaries(joined, this.#signal, prunes ? findUsed : undefined);
      dictionary = await this.#merged(entries, merge);
    } else if (!dictionary || (dictionary.data.length !== 1 && !this.#options.inPieces)) {
      dictionary = new this.#classes.Vector!([await this.take(entries, allRows(entries.chunks))]);
    }
    const taken = { sources, joined, merge, dictionary };
    this.#dictionaries.set(id, taken);
    return taken;
  }

  async #merged(entries: Column, { whole, added }: DictionaryMerge): Promise<Vector> {
    // Nested entries may hold codes, which could widen in one piece and not in another.
    if (this.#options.inPieces && whole.length > 0 && !isNested(entries)) {
      const more = added.length > 0 ? (await this.takeVector(entries, added)).data : [];
      return new this.#classes.Vector!([...whole.pieces, ...more]);
    }
    const kept = new Int32Array(whole.length + added.length);
    kept.set(await entriesOf(whole));
    kept.set(added, whole.length);
    return this.takeVector(entries, kept);
  }
}
