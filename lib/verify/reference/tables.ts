// Orders of table rows, on columns decoded to JavaScript values.
import type { Table, Vector } from 'apache-arrow';

import { wrongAnswer } from '../answers.js';
import { Input } from '../inputs.js';
import type { TensorData } from '../patterns.js';
import { pick, positions } from './order.js';

export type Cell = number | bigint | string | null;

export type PlainColumns = Record<string, TensorData | Cell[]>;

export type KeyOption = string | { column: string; descending?: boolean; nulls?: 'first' | 'last' };

/** Decoding millions of strings takes seconds. Those of up to three bytes fit a number, and repeat. */
function viewCellsOf(vector: Vector): Cell[] {
  const [cells, known] = [[] as Cell[], new Map<number, Cell>()];
  for (const { values, length } of vector.data) {
    const { buffer, byteOffset } = values as Uint8Array;
    // A view is four words: the length, and then a short string's bytes, padded with zeros.
    const words = new Int32Array(buffer, byteOffset, 4 * length);
    for (let at = 0; at < words.length; at += 4) {
      const key = words[at]! <= 3 ? 4 * words[at + 1]! + words[at]! : undefined;
      const cell = known.get(key!) ?? (vector.get(cells.length) as Cell);
      if (key !== undefined) known.set(key, cell);
      cells.push(cell);
    }
  }
  return cells;
}

function cellsOf(vector: Vector): PlainColumns[string] {
  if (vector.nullCount > 0) return Array.from(vector) as Cell[];
  if (String(vector.type) === 'Utf8View') return viewCellsOf(vector);
  return vector.toArray() as PlainColumns[string];
}

export function columnsOf(table: Table): PlainColumns {
  const { fields } = table.schema;
  return Object.fromEntries(fields.map(({ name }) => [name, cellsOf(table.getChild(name)!)]));
}

/** A table, with its columns in JavaScript's own format for the references. */
export class TableInput extends Input {
  #columns: PlainColumns | undefined;

  constructor(readonly table: Table) {
    super();
    this.#columns = columnsOf(table);
  }

  get names(): string[] {
    return this.table.schema.fields.map(({ name }) => name);
  }

  get columns(): PlainColumns {
    return (this.#columns ??= columnsOf(this.table));
  }

  override dropReferenceData(): void {
    this.#columns = undefined;
  }

  make(): Table {
    return this.table;
  }
}

/** Compares two rows, for ASCII strings and numbers other than NaN. */
function byKeys(
  { columns }: TableInput,
  by: readonly KeyOption[],
): (i: number, j: number) => number {
  const keys = by.map((key) => {
    const { column, descending, nulls } = typeof key === 'string' ? { column: key } : key;
    return {
      cells: columns[column]!,
      after: descending ? -1 : 1,
      nullAfter: nulls === 'first' ? -1 : 1,
    };
  });
  return (i, j) => {
    for (const { cells, after, nullAfter } of keys) {
      const a = cells[i] as Cell;
      const b = cells[j] as Cell;
      if (a === b) continue;
      if (a === null || b === null) return a === null ? nullAfter : -nullAfter;
      return a > b ? after : -after;
    }
    return 0;
  };
}

export function orderOf(input: TableInput, by: readonly KeyOption[]): Int32Array {
  return positions(input.table.numRows).sort(byKeys(input, by));
}

/** In linear time. The order is strict, so rows that are in range and in order can't repeat. */
export function requireOrder(order: Int32Array, input: TableInput, by: readonly KeyOption[]): void {
  const [compare, { numRows }] = [byKeys(input, by), input.table];
  if (order.length !== numRows) throw wrongAnswer(`it has ${order.length} rows, not ${numRows}`);
  for (let i = 0; i < numRows; i++) {
    const row = order[i]!;
    const follows = i === 0 || (compare(order[i - 1]!, row) || order[i - 1]! - row) < 0;
    if (!(row >= 0 && row < numRows && follows)) throw wrongAnswer(`row ${row} is out of order`);
  }
}

export function rowsOf({ columns }: TableInput, rows: Int32Array): PlainColumns {
  const taken = Object.entries(columns).map(([name, cells]) => [
    name,
    Array.isArray(cells)
      ? Array.from({ length: rows.length }, (_, i) => cells[rows[i]!])
      : pick(cells, rows),
  ]);
  return Object.fromEntries(taken) as PlainColumns;
}
