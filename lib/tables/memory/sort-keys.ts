// Checks `by` and `groupBy`, and finds their columns in a table.
import { Type, type DataType, type Field } from 'apache-arrow';

import { badArgument, codedError } from '../../common/errors.js';
import { checkedBoolean, knownOptions } from '../../common/options.js';
import { childOf, typeText, type Column } from './column.js';
import type { Signal } from './jobs.js';
import { isSortable, Key, type KeyOrder } from './keys.js';
import { columnAt, type Source } from './table.js';

/** A column's name or position, or that with its order. */
export type SortKey =
  | string
  | number
  | {
      /** A name, a position, or a path into a struct. */
      column: string | number | readonly (string | number)[];
      /** Puts the greatest first. The default is false. */
      descending?: boolean | undefined;
      /** Where nulls go, in both directions. The default is `'last'`. */
      nulls?: 'first' | 'last' | undefined;
      /** Where NaN goes, in both directions. The default is `'last'`. */
      nan?: 'first' | 'last' | undefined;
      /** What a dictionary sorts by. The default is `'codes'` if it is ordered, else `'values'`. */
      dictionary?: 'codes' | 'values' | undefined;
    };

/** A key that is well formed, whatever the table. */
export interface ParsedKey extends KeyOrder {
  /** For messages, such as `by[1]`. */
  argument: string;
  path: readonly (string | number)[];
}

interface CheckedKey extends KeyOrder {
  /** The table's column, and then the positions of the fields that lead into it. */
  number: number;
  inner: number[];
}

/** As many as `lexsort` takes. A key with nulls counts twice. */
const MOST_KEYS = 1024;

/** Whether `value` is `yes` rather than `no`, if it is given. */
function choice(name: string, value: unknown, yes: string, no: string): boolean | undefined {
  if (value === undefined) return undefined;
  if (value === yes || value === no) return value === yes;
  throw badArgument('ERR_INVALID_ARG_VALUE', name, `'${yes}' or '${no}'`, value);
}

function isStep(value: unknown): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

function parseKey(key: unknown, argument: string): ParsedKey {
  const given = isStep(key) ? { column: key } : key;
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    const wanted = "a column's name or position, or { column, descending, nulls, nan, dictionary }";
    throw badArgument('ERR_INVALID_ARG_TYPE', argument, wanted, key);
  }
  const names = ['column', 'descending', 'nulls', 'nan', 'dictionary'] as const;
  const { column, descending = false, ...rest } = knownOptions(given, names, argument);
  const path: unknown[] = Array.isArray(column) ? Array.from(column) : [column];
  if (path.length === 0 || !path.every(isStep)) {
    const wanted = 'a name, a position, or a list of those';
    throw badArgument('ERR_INVALID_ARG_TYPE', `${argument}.column`, wanted, column);
  }
  return {
    argument,
    path,
    descending: checkedBoolean(`${argument}.descending`, descending),
    nullsFirst: choice(`${argument}.nulls`, rest.nulls, 'first', 'last') ?? false,
    nanFirst: choice(`${argument}.nan`, rest.nan, 'first', 'last') ?? false,
    byCodes: choice(`${argument}.dictionary`, rest.dictionary, 'codes', 'values'),
  };
}

export function parseKeys(keys: unknown, name: string): ParsedKey[] {
  if (!Array.isArray(keys)) return [parseKey(keys, name)];
  return Array.from(keys, (key, i) => parseKey(key, `${name}[${i}]`));
}

export function parseBy(by: unknown): ParsedKey[] {
  const keys = parseKeys(by, 'by');
  if (keys.length > 0) return keys;
  throw codedError('ERR_INVALID_ARG_VALUE', 'by is empty, but must name at least one column');
}

/** `owner` is the name of the struct that has these fields, if one does. */
function positionOf(
  fields: readonly Field[],
  step: string | number,
  argument: string,
  owner: string | undefined,
): number {
  const [whole, part] = owner === undefined ? ['the table', 'column'] : [`'${owner}'`, 'field'];
  if (typeof step === 'number') {
    if (step in fields) return step;
    throw codedError(
      'ERR_OUT_OF_RANGE',
      `${argument} is position ${step}, but ${whole} has ${fields.length} ${part}s, counted from 0`,
    );
  }
  const names = fields.map(({ name }) => name);
  const [first, last] = [names.indexOf(step), names.lastIndexOf(step)];
  if (first >= 0 && first === last) return first;
  const problem =
    first < 0
      ? `no ${part} of that name; it has ${names.join(', ') || `no ${part}s`}`
      : `several ${part}s of that name, so it is ambiguous; give a position, such as ${first} or ${last}`;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    `${argument} is '${step}', but ${whole} has ${problem}`,
  );
}

function checkKey(source: Source, { argument, path, ...order }: ParsedKey): CheckedKey {
  const positions = [];
  let column: Pick<Column, 'name' | 'type'> | undefined;
  for (const step of path) {
    if (column && column.type.typeId !== Type.Struct) {
      throw codedError(
        'ERR_INVALID_ARG_TYPE',
        `${argument} leads into column '${column.name}', whose type ${typeText(column.type)} is no struct`,
      );
    }
    const fields: readonly Field<DataType>[] = column?.type.children ?? source.fields;
    const position = positionOf(fields, step, argument, column?.name);
    const { name, type } = fields[position]!;
    column = { name: column ? `${column.name}.${name}` : name, type };
    positions.push(position);
  }
  const { name, type } = column!;
  if (!isSortable(column!, order.byCodes)) {
    throw codedError(
      'ERR_INVALID_ARG_TYPE',
      `column '${name}' has type ${typeText(type)}, which can't be a key; keys are numbers, booleans, ` +
        'dates, times, timestamps, durations, intervals, strings, bytes, dictionaries of those, ' +
        "and a struct's fields, as in { column: ['address', 'city'] }",
    );
  }
  if (order.byCodes && type.typeId !== Type.Dictionary) {
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${argument}.dictionary is 'codes', but column '${name}' has type ${typeText(type)}, which has none`,
    );
  }
  return { ...order, number: positions[0]!, inner: positions.slice(1) };
}

export function keysOf(source: Source, parsed: readonly ParsedKey[], signal: Signal): Key[] {
  let withNulls = 0;
  const keys = parsed.map((key) => {
    const { number, inner, ...order } = checkKey(source, key);
    const path = [columnAt(source, number)];
    for (const position of inner) path.push(childOf(path.at(-1)!, position));
    if (path.some(({ chunks }) => chunks.some(({ nullCount }) => nullCount > 0))) withNulls++;
    return new Key(path, order, signal);
  });
  if (keys.length + withNulls <= MOST_KEYS) return keys;
  throw codedError(
    'ERR_OUT_OF_RANGE',
    `there are ${keys.length} keys, of which ${withNulls} have nulls and count twice, but the most is ${MOST_KEYS}`,
  );
}
