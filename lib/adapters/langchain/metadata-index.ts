// Keeps the metadata that filters name as typed columns, on which `compare` makes their masks.
import { inBlocks, pace } from '../../common/pace.js';
import { compare, gather } from '../../ops/index.js';
import type { Entry } from './encode.js';
import { isFilterValue, type Bound, type Condition, type FilterValue } from './filter.js';

/** Filters may name any key, so the columns that were used longest ago are dropped. */
const MOST_COLUMNS = 64;

const STRING_TESTS: Record<Bound, (value: string, limit: string) => boolean> = {
  '<': (value, limit) => value < limit,
  '<=': (value, limit) => value <= limit,
  '>': (value, limit) => value > limit,
  '>=': (value, limit) => value >= limit,
};

/** One key's value in each row. */
class MetadataColumn {
  /** The distinct values, by code. Code 0 stands for a missing value, or one that no filter names. */
  readonly dictionary: (FilterValue | undefined)[] = [undefined];
  readonly #codeOf = new Map<FilterValue, number>();
  readonly #codes: Int32Array;
  /** NaN where the value is no number. */
  readonly #numbers: Float64Array;
  readonly #key: string;

  constructor(key: string, capacity: number) {
    this.#key = key;
    this.#codes = new Int32Array(capacity);
    this.#numbers = new Float64Array(capacity);
  }

  set(row: number, entry: Entry | undefined): void {
    const value = entry?.metadata[this.#key];
    let code = isFilterValue(value) ? this.#codeOf.get(value) : 0;
    if (code === undefined) {
      code = this.dictionary.push(value as FilterValue) - 1;
      this.#codeOf.set(value as FilterValue, code);
    }
    this.#codes[row] = code;
    this.#numbers[row] = typeof value === 'number' ? value : NaN;
  }

  among(values: FilterValue[], rows: number): Uint32Array {
    const codes = values.flatMap((value) => this.#codeOf.get(value) ?? []);
    if (codes.length <= 1) return compare(this.#codes.subarray(0, rows), '==', codes[0] ?? -1);
    const isWanted = new Uint8Array(this.dictionary.length);
    for (const code of codes) isWanted[code] = 1;
    return this.#withCodes(isWanted, rows);
  }

  /** Numbers are compared only with numbers, and strings with strings. */
  async within(op: Bound, limit: number | string, rows: number): Promise<Uint32Array> {
    if (typeof limit === 'number') return compare(this.#numbers.subarray(0, rows), op, limit);
    const holds = STRING_TESTS[op];
    const isWanted = new Uint8Array(this.dictionary.length);
    await inBlocks(isWanted.length, (start, end) => {
      for (let code = start; code < end; code++) {
        const value = this.dictionary[code];
        isWanted[code] = Number(typeof value === 'string' && holds(value, limit));
      }
    });
    return this.#withCodes(isWanted, rows);
  }

  #withCodes(isWanted: Uint8Array, rows: number): Uint32Array {
    return compare(gather(isWanted, this.#codes.subarray(0, rows)), '!=', 0);
  }
}

/** A column is made when a filter first names its key, and writes then keep it up to date. */
export class MetadataIndex {
  readonly #columns = new Map<string, MetadataColumn>();
  readonly #entries: readonly (Entry | undefined)[];
  readonly #capacity: number;

  constructor(entries: readonly (Entry | undefined)[], capacity: number) {
    this.#entries = entries;
    this.#capacity = capacity;
  }

  /** Call it after a row gets a new entry. */
  update(row: number): void {
    for (const [key, column] of this.#columns) {
      column.set(row, this.#entries[row]);
      // Replaced values stay in a dictionary, so one that has outgrown the rows is made anew.
      if (column.dictionary.length > this.#capacity + this.#entries.length / 4 + 1) {
        this.#columns.delete(key);
      }
    }
  }

  /** The bits of rows that hold no document are unspecified. */
  async maskOf(condition: Condition): Promise<Uint32Array> {
    await pace();
    const rows = this.#entries.length;
    if ('parts' in condition) {
      const needsAll = condition.op === '$and';
      const mask = new Uint32Array(Math.ceil(rows / 32)).fill(needsAll ? ~0 : 0);
      for (const part of condition.parts) {
        const bits = await this.maskOf(part);
        for (let i = 0; i < mask.length; i++) {
          mask[i] = needsAll ? mask[i]! & bits[i]! : mask[i]! | bits[i]!;
        }
      }
      return mask;
    }
    const column = await this.#columnOf(condition.key);
    if ('limit' in condition) return column.within(condition.op, condition.limit, rows);
    const mask = column.among(condition.values, rows);
    return condition.op === '$in' ? mask : mask.map((word) => ~word);
  }

  async #columnOf(key: string): Promise<MetadataColumn> {
    const column = this.#columns.get(key) ?? (await this.#build(key));
    this.#columns.delete(key);
    this.#columns.set(key, column);
    if (this.#columns.size > MOST_COLUMNS) this.#columns.delete(this.#columns.keys().next().value!);
    return column;
  }

  async #build(key: string): Promise<MetadataColumn> {
    const column = new MetadataColumn(key, this.#capacity);
    const fill = (start: number, end: number): void => {
      for (let row = start; row < end; row++) column.set(row, this.#entries[row]);
    };
    await inBlocks(this.#entries.length, fill, { leastBlock: 256 });
    return column;
  }
}
