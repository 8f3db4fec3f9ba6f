// Checks `by`, and turns it into the columns that a sort takes.
import type { Table } from 'apache-arrow';

import { badArgument, codedError } from '../../common/errors.js';
import { knownOptions } from '../../common/options.js';
import { keysOf, requireSortable } from './keys.js';
import type { KeyColumn, Sorter } from './sorter.js';

/** A column's name, or that with its order. NaN comes behind all numbers in both directions. */
export type SortKey =
  | string
  | {
      column: string;
      /** The default is false. */
      descending?: boolean | undefined;
      /** The default is `'last'`, in both directions. */
      nulls?: 'first' | 'last' | undefined;
    };

export interface CheckedKey {
  number: number;
  descending: boolean;
  nullsFirst: boolean;
}

function checkedKey(table: Table, key: unknown, name: string): CheckedKey {
  const given = typeof key === 'string' ? { column: key } : key;
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    const wanted = "a column's name or { column, descending, nulls }";
    throw badArgument('ERR_INVALID_ARG_TYPE', name, wanted, key);
  }
  const {
    column,
    descending = false,
    nulls = 'last',
  } = knownOptions(given, ['column', 'descending', 'nulls'], name);
  if (typeof column !== 'string')
    throw badArgument('ERR_INVALID_ARG_TYPE', `${name}.column`, 'a string', column);
  if (typeof descending !== 'boolean') {
    throw badArgument('ERR_INVALID_ARG_TYPE', `${name}.descending`, 'true or false', descending);
  }
  if (nulls !== 'first' && nulls !== 'last') {
    throw badArgument('ERR_INVALID_ARG_VALUE', `${name}.nulls`, "'first' or 'last'", nulls);
  }
  const names = table.schema.fields.map((field) => field.name);
  const number = names.indexOf(column);
  if (number < 0 || number !== names.lastIndexOf(column)) {
    const problem = number < 0 ? 'no column' : 'several columns';
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} is '${column}', but the table has ${problem} of that name; it has ${names.join(', ')}`,
    );
  }
  requireSortable(column, table.schema.fields[number]!.type);
  return { number, descending, nullsFirst: nulls === 'first' };
}

export function checkedKeys(table: Table, keys: unknown, name: string): CheckedKey[] {
  if (!Array.isArray(keys)) return [checkedKey(table, keys, name)];
  return Array.from(keys, (key, i) => checkedKey(table, key, `${name}[${i}]`));
}

export async function keyColumns(
  table: Table,
  keys: readonly CheckedKey[],
  sorter: Sorter,
): Promise<KeyColumn[]> {
  const all: KeyColumn[] = [];
  for (const { number, descending, nullsFirst } of keys) {
    const { columns, nulls } = await keysOf(
      table.data.map(({ children }) => children[number]!),
      sorter,
    );
    if (nulls) all.push({ values: nulls, descending: nullsFirst });
    all.push(...columns.map((values) => ({ values, descending })));
  }
  return all;
}
