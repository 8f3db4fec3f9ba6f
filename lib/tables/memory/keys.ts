// Turns a key's column into numeric fields that sort as it does.
import { Precision, Type, type DataType, type Dictionary, type Float } from 'apache-arrow';

import type { DType } from '../../common/dtype.js';
import { dtypeOfClass } from '../../common/elements.js';
import { codedError } from '../../common/errors.js';
import { inBlocks } from '../../common/pace.js';
import {
  arraysAsColumn,
  bitsOf,
  classOf,
  holdsStrings,
  kindOf,
  stringsOf,
  valuesOf,
  type Column,
} from './column.js';
import {
  commonCodes,
  joinDictionaries,
  takeCodes,
  type JoinedDictionaries,
  type EntryRange,
} from './dictionaries.js';
import {
  runJob,
  uninitialised,
  type KeyField,
  type Mask,
  type RowSelection,
  type Rows,
  type Signal,
} from './jobs.js';
import {
  allRows,
  bitAt,
  newBitmap,
  ROW_BYTES,
  rowsOfArray,
  selectionOf,
  takeValidity,
} from './selection.js';
import { planWords, rankStrings, rankWords, type Ranks } from './words.js';

export interface KeyOrder {
  descending: boolean;
  nullsFirst: boolean;
  nanFirst: boolean;
  /** For a dictionary. By default, an ordered one sorts by its codes. */
  byCodes: boolean | undefined;
}

export const ASCENDING: KeyOrder = {
  descending: false,
  nullsFirst: false,
  nanFirst: false,
  byCodes: undefined,
};

/** The ascending ranks of a dictionary's entries. */
export interface EntryRanks extends Ranks {
  joined: JoinedDictionaries;
  hasNulls: boolean;
  /** If the ranks are codes, the dictionary that they index. */
  longest?: EntryRange;
}

function sortsByCodes(type: DataType, byCodes: boolean | undefined): boolean {
  return byCodes ?? (type as Dictionary).isOrdered;
}

export function isSortable(column: Pick<Column, 'name' | 'type'>, byCodes?: boolean): boolean {
  const kind = kindOf(column);
  if (kind !== 'dictionary') return !['list', 'fixedList', 'struct', 'union'].includes(kind);
  const type = (column.type as Dictionary).dictionary as DataType;
  return sortsByCodes(column.type, byCodes) || isSortable({ name: column.name, type });
}

export function dtypeOf(column: Column): DType {
  const { type } = column;
  if (type.typeId === Type.Float && (type as Float).precision === Precision.HALF) return 'float16';
  return dtypeOfClass(new (classOf(column))(new ArrayBuffer(0)));
}

/** One field for each 64 bits, of which the highest has the sign. */
function decimalFields(rows: Rows): KeyField[] {
  const { width } = rows.column;
  if (width === 4) return [{ rows, dtype: 'int32' }];
  return Array.from({ length: width / 8 }, (_, word) => ({
    rows,
    dtype: word === 0 ? 'int64' : 'uint64',
    at: width - 8 * (word + 1),
  }));
}

function intervalFields(rows: Rows): KeyField[] {
  if (rows.column.width === 4) return [{ rows, dtype: 'int32' }];
  return [
    { rows, reading: 'days' },
    { rows, reading: 'nanoseconds' },
  ];
}

/** The fields of any column but one of strings or a dictionary, with no direction yet. */
function plainFields(column: Column, selection: RowSelection, mask: Mask): KeyField[] {
  const kind = kindOf(column);
  if (kind === 'null') return [];
  if (kind === 'bool')
    return [{ rows: { column: bitsOf(column), selection, mask }, reading: 'bit' }];
  const rows = { column: valuesOf(column), selection, mask };
  if (kind === 'decimal') return decimalFields(rows);
  return kind === 'interval' ? intervalFields(rows) : [{ rows, dtype: dtypeOf(column) }];
}

export class Key {
  readonly #column: Column;
  readonly #parents: readonly Column[];
  readonly #order: KeyOrder;
  readonly #signal: Signal;
  #entryRanks: EntryRanks | undefined;

  /** `path` leads from a table's column through structs to the key, which must be sortable. */
  constructor(path: readonly Column[], order: KeyOrder, signal: Signal) {
    this.#column = path.at(-1)!;
    this.#parents = path.slice(0, -1);
    this.#order = order;
    this.#signal = signal;
  }

  /** The first decides first. Rows that are clear in `within` count as nulls. */
  async fields(selection: RowSelection, within?: Mask): Promise<KeyField[]> {
    const [column, signal] = [this.#column, this.#signal];
    const isDictionary = kindOf(column) === 'dictionary';
    const joined =
      isDictionary && !sortsByCodes(column.type, this.#order.byCodes) && joinDictionaries(column);
    // Few rows of a long dictionary are ordered by their own entries, so that the rest cost nothing.
    if (joined && joined.length > selection.length) {
      const mask = await this.#mask(selection, within);
      const used = await takeCodes(
        Int32Array,
        { column, selection, mask },
        { joined, nullCode: 0 },
        signal,
      );
      const entries = new Key([joined.entries], this.#order, signal);
      return entries.fields(await selectionOf(joined.entries.chunks, used, signal), mask);
    }
    if (holdsStrings(column) || isDictionary) {
      const { ranks, mask } = await this.ranks(selection, within);
      return this.#ordered([{ rows: rowsOfArray(ranks, mask), dtype: 'uint32' }], selection, mask);
    }
    const mask = await this.#mask(selection, within);
    return this.#ordered(plainFields(column, selection, mask), selection, mask);
  }

  /** For strings, fields that are quicker to make than `fields`, and leave more ties. */
  async coarseFields(selection: RowSelection): Promise<KeyField[]> {
    if (!holdsStrings(this.#column)) return [];
    const mask = await this.#mask(selection);
    const prefixes = uninitialised(BigUint64Array, selection.length);
    const given = { rows: { column: stringsOf(this.#column), selection, mask }, prefixes };
    await runJob('stringPrefixes', given, selection.length * ROW_BYTES, this.#signal);
    return this.#ordered([{ rows: rowsOfArray(prefixes, mask) }], selection, mask);
  }

  /** Ascending ranks, with NaN at the end that the key's direction turns into the right one. */
  async ranks(selection: RowSelection, within?: Mask): Promise<Ranks & { mask: Mask }> {
    const [column, signal, mask] = [
      this.#column,
      this.#signal,
      await this.#mask(selection, within),
    ];
    if (holdsStrings(column)) {
      return {
        ...(await rankStrings({ column: stringsOf(column), selection, mask }, signal)),
        mask,
      };
    }
    if (kindOf(column) === 'dictionary') {
      const { joined, ranks: table, count, hasNulls } = await this.entryRanks();
      const valid = hasNulls ? newBitmap(selection.length) : undefined;
      const translation = { joined, table, nullCode: count, valid };
      const ranks = await takeCodes(Int32Array, { column, selection, mask }, translation, signal);
      return { ranks, count, mask: valid ?? mask };
    }
    const nanFirst = this.#order.nanFirst !== this.#order.descending;
    const fields = plainFields(column, selection, mask).map((field) => ({ ...field, nanFirst }));
    const plans = await planWords(fields, signal);
    return { ...(await rankWords(plans, selection.length, mask, signal)), mask };
  }

  async entryRanks(): Promise<EntryRanks> {
    if (this.#entryRanks) return this.#entryRanks;
    const joined = joinDictionaries(this.#column);
    if (sortsByCodes(this.#column.type, this.#order.byCodes)) {
      return (this.#entryRanks = await this.#codesAsRanks(joined));
    }
    const entries = new Key([joined.entries], this.#order, this.#signal);
    const { ranks, count, mask } = await entries.ranks(allRows(joined.entries.chunks));
    return (this.#entryRanks = { joined, ranks, count, hasNulls: mask !== undefined });
  }

  async #codesAsRanks(joined: JoinedDictionaries): Promise<EntryRanks> {
    const { entries } = joined;
    const common = await commonCodes(joined, this.#signal);
    if (!common) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `column '${entries.name}' can't be sorted by its codes, as its chunks' dictionaries aren't ` +
          "each the start of the longest; give the key dictionary: 'values' to sort by the values",
      );
    }
    const { longest, codes } = common;
    const { mask } = await takeValidity(entries, allRows(entries.chunks), this.#signal);
    await inBlocks(mask ? codes.length : 0, (start, end) => {
      for (let i = start; i < end; i++) if (!bitAt(mask!, i)) codes[i] = longest.length;
    });
    return { joined, ranks: codes, count: longest.length, hasNulls: mask !== undefined, longest };
  }

  /** A struct's field is null wherever the struct is. */
  async #mask(selection: RowSelection, within?: Mask): Promise<Mask> {
    let mask = within;
    for (const column of [...this.#parents, this.#column]) {
      ({ mask } = await takeValidity(column, selection, this.#signal, mask));
    }
    return mask;
  }

  #ordered(fields: readonly KeyField[], { length }: RowSelection, mask: Mask): KeyField[] {
    const { descending, nanFirst, nullsFirst } = this.#order;
    const ordered = fields.map((field) => ({ ...field, descending, nanFirst }));
    if (!mask) return ordered;
    const rows = { column: arraysAsColumn([mask], 0), selection: allRows([{ length }]) };
    return [{ rows, reading: 'bit', descending: !nullsFirst }, ...ordered];
  }
}

export async function fieldsOf(keys: readonly Key[], selection: RowSelection): Promise<KeyField[]> {
  const fields = [];
  for (const key of keys) fields.push(...(await key.fields(selection)));
  return fields;
}
