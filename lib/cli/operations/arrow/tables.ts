// What the entries of `hipsort/arrow` share. Arrow is an optional package, so it is loaded late.
import type { Table, Vector } from 'apache-arrow';

import type * as Adapter from '../../../adapters/arrow/index.js';
import {
  fixedNumbers,
  flights,
  Input,
  pick,
  positions,
  type Data,
  Unavailable,
  type Tensor,
} from '../common/index.js';

type Cell = number | bigint | string | null;
export type Columns = Record<string, Data | Cell[]>;
export type Key = string | { column: string; descending?: boolean; nulls?: 'first' | 'last' };

export function arrow(): Promise<typeof import('apache-arrow')> {
  return import('apache-arrow').catch((cause: unknown) => {
    throw new Unavailable('tables need the package apache-arrow', { cause });
  });
}

export function adapter(): Promise<typeof Adapter> {
  return import('../../../adapters/arrow/index.js');
}

/** Millions of bigints or equal strings, each an object of its own, would slow every garbage collection. */
function cellsOf(vector: Vector): Columns[string] {
  const all: unknown = vector.nullCount === 0 ? vector.toArray() : Array.from(vector);
  if (!Array.isArray(all)) return all as Data;
  const shared = new Map<Cell, Cell>();
  return all.map((cell: Cell) => shared.get(cell) ?? (shared.set(cell, cell), cell));
}

export function columnsOf(table: Table): Columns {
  const { fields } = table.schema;
  return Object.fromEntries(fields.map(({ name }) => [name, cellsOf(table.getChild(name)!)]));
}

/** A table, with its columns in JavaScript's own format for the references. */
export class TableInput extends Input {
  readonly columns: Columns;

  constructor(readonly table: Table) {
    super();
    this.columns = columnsOf(table);
  }

  make(): Table {
    return this.table;
  }
}

/** `x` as the column `x`, beside the row numbers. */
export async function tableAround({ values }: Tensor): Promise<TableInput> {
  return new TableInput(
    (await arrow()).tableFromArrays({ x: values, row: positions(values.length) }),
  );
}

/** Few names, numbers with nulls among them, and the row numbers. */
export async function fixedTable(rows: number): Promise<TableInput> {
  const { Float32, Table, Utf8, makeVector, vectorFromArray } = await arrow();
  const codes = Array.from(fixedNumbers('int32', [rows], 91).data as Int32Array);
  const name = vectorFromArray(
    codes.map((code) => `name ${code % 7}`),
    new Utf8(),
  );
  const x = vectorFromArray(
    codes.map((code) => code % 13 || null),
    new Float32(),
  );
  return new TableInput(new Table({ name, x, row: makeVector(positions(rows)) }));
}

/** The flights, in batches of `batchRows` if that is given. */
export async function flightsTable(
  columns: readonly string[],
  batchRows?: number,
): Promise<TableInput> {
  const [{ Table }, reader] = [await arrow(), await flights()];
  const whole = reader.table(columns);
  if (!batchRows) return new TableInput(whole);
  const slices = Array.from({ length: Math.ceil(whole.numRows / batchRows) }, (_, i) =>
    whole.slice(i * batchRows, (i + 1) * batchRows),
  );
  return new TableInput(new Table(slices.flatMap(({ batches }) => batches)));
}

/** The stable order of the rows, for ASCII strings and numbers other than NaN. */
export function orderOf({ table, columns }: TableInput, by: readonly Key[]): Int32Array {
  const keys = by.map((key) => {
    const { column, descending, nulls } = typeof key === 'string' ? { column: key } : key;
    return {
      cells: columns[column]!,
      after: descending ? -1 : 1,
      nullAfter: nulls === 'first' ? -1 : 1,
    };
  });
  return positions(table.numRows).sort((i, j) => {
    for (const { cells, after, nullAfter } of keys) {
      const a = cells[i] as Cell;
      const b = cells[j] as Cell;
      if (a === b) continue;
      if (a === null || b === null) return a === null ? nullAfter : -nullAfter;
      return a > b ? after : -after;
    }
    return 0;
  });
}

export function rowsOf({ columns }: TableInput, rows: Int32Array): Columns {
  const taken = Object.entries(columns).map(([name, cells]) => [
    name,
    Array.isArray(cells) ? Array.from(rows, (row) => cells[row]) : pick(cells, rows),
  ]);
  return Object.fromEntries(taken) as Columns;
}
