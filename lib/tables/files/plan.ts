// Decides, before any row is read, which columns are sorted and what the output will be.
import * as arrow from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { isDictionary } from '../external/schema.js';
import { parseBy, type SortKey } from '../memory/sort-keys.js';
import { argsortTable } from '../memory/sort.js';
import type { Budget } from './budget.js';
import { columnsOfEach, joinColumns } from './data-set.js';
import { unwritable } from './failure.js';
import {
  fieldsIn,
  isOpaque,
  mapFields,
  meaningOf,
  positionsOf,
  schemaFromText,
  schemaText,
  structOf,
  withoutNotes,
  type Field,
} from './fields.js';
import type { Columns, Encoding } from './format.js';
import { joinFields } from './join.js';
import { joinMetadata } from './metadata.js';
import { refuseSplitIndex, unsortableKind } from './pandas.js';
import { sortedField } from './parquet/columns.js';
import { hintFor, layoutOf, parquetField, type ParquetLayout } from './parquet/layout.js';
import type { InputRange } from './rows.js';

/** Plain data, which a sort across machines gives to its workers. */
export interface Plan {
  /** The input files, for messages. */
  inputs: string;
  /** The schema of the rows while they are sorted: the output's columns, and then any that are only keys. */
  sorted: string;
  /** The schema that a reader of the output will see, with its metadata. */
  output: string;
  /**
   * Whether strings and lists are sorted in their simplest Arrow layouts. That is safe where the
   * inputs and the output are all Parquet, which doesn't store the layout.
   */
  plainLayouts: boolean;
  encoding: Encoding;
  rowGroupRows: number;
  parquet?: ParquetLayout;
}

export interface PlanOptions {
  by: SortKey[];
  columns: string[] | undefined;
  encoding: Encoding;
  rowGroupRows: number;
  /** Whether one file is to get every row. */
  isWhole: boolean;
  budget: Budget;
  signal: AbortSignal | undefined;
}

/** The columns that the sorter gets. */
export function columnsOf({ sorted }: Plan): Columns {
  return { type: new arrow.Struct(schemaFromText(sorted).fields), metadata: new Map() };
}

/** Sorts an empty table, so that a bad key gets the same error as in memory. */
async function checkKeys(fields: Field[], by: SortKey[]): Promise<void> {
  await argsortTable(new arrow.Table(new arrow.Schema(structOf(fields).children)), by, {
    device: 'cpu',
  });
}

function selected(all: Field[], names: string[], path: string): Field[] {
  return [...new Set(names)].flatMap((name) => {
    const own = all.filter((field) => field.name === name);
    if (own.length > 0) return own;
    const known = all.map((field) => field.name).join(', ') || 'no columns';
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `columns has '${name}', but ${path} has no column of that name; it has ${known}`,
    );
  });
}

function keyNames(fields: Field[], by: readonly SortKey[]): (string | undefined)[] {
  return parseBy(by).map(({ path: [step] }) =>
    typeof step === 'number' ? fields[step]?.name : step,
  );
}

/** The key columns, and all others of the same names, since only their order tells them apart. */
export function keyColumns(fields: Field[], by: readonly SortKey[]): Field[] {
  const names = keyNames(fields, by);
  return fields.filter(({ name }) => names.includes(name));
}

/** Renumbers the keys that give a column's position in `old` to its position in `columns`. */
export function keysFor(columns: Field[], old: Field[], by: readonly SortKey[]): SortKey[] {
  return parseBy(by).map(({ path: [step, ...inner] }, i) => {
    const key = by[i]!;
    if (typeof step !== 'number') return key;
    return {
      ...(typeof key === 'object' ? key : {}),
      column: [columns.indexOf(old[step]!), ...inner],
    };
  });
}

function refuseKeys(fields: Field[], by: SortKey[], inputs: InputRange[]): void {
  const { path, parquet } = inputs[0]!.source;
  for (const { path: steps, byCodes } of parquet ? parseBy(by) : []) {
    const field = steps.reduce<Field | undefined>((parent, step, depth) => {
      const own = depth === 0 ? fields : ((parent?.type.children ?? []) as Field[]);
      return typeof step === 'number' ? own[step] : own.find(({ name }) => name === step);
    }, undefined);
    const refusal = (why: string): Error =>
      codedError(
        'ERR_INVALID_ARG_VALUE',
        `can't sort by the column '${field!.name}' of ${path}: ${why}`,
      );
    if (field && meaningOf(field).startsWith('unknown'))
      throw refusal("hipsort doesn't know its logical type, nor its order");
    if (field && byCodes && !isDictionary(field.type))
      throw refusal(
        'it has no codes, as the file has plain values. That is how DuckDB writes an ENUM to Parquet; ' +
          `have it write enum_code(${field.name}) as a column too, and sort by that`,
      );
  }
}

/** The inputs' own Arrow schemas, which let every reader see in the output what it saw in them. */
function joinHints(inputs: InputRange[], columns: Field[]): Field[] | undefined {
  const sources = [...new Map(inputs.map(({ source }) => [source.fields, source])).values()];
  if (!sources.some(({ parquet }) => parquet!.hints)) return undefined;
  const each = sources.map(({ fields, parquet }) =>
    positionsOf(columns, fields).map(
      (at, i) =>
        parquet!.hints?.[at]?.clone({ name: columns[i]!.name }) ??
        hintFor(fields[at] ?? columns[i]!),
    ),
  );
  return columns.map(
    (column, i) =>
      each.map((hints): Field | undefined => hints[i]).reduce((a, b) => a && joinFields(a, b!)) ??
      hintFor(column),
  );
}

/** Returns the plan, and the keys renumbered for the plan's `sorted` columns. */
export async function planSort(
  inputs: InputRange[],
  options: PlanOptions,
): Promise<{ plan: Plan; by: SortKey[] }> {
  const { encoding, rowGroupRows, isWhole, budget, signal } = options;
  const sources = inputs.map(({ source }) => source);
  const { path } = sources[0]!;
  const name = sources.length > 1 ? `${path} and the files after it` : path;
  const toParquet = encoding.format === 'parquet';
  const plainLayouts = toParquet && sources.every(({ parquet }) => parquet);

  const each = columnsOfEach(inputs);
  const all = each[0]!;
  const named = [...(options.columns ?? []), ...keyNames(all, options.by)];
  refuseSplitIndex(sources, (column) => !options.columns || named.includes(column));
  const written = options.columns ? selected(all, options.columns, path) : all;
  const keys = keyColumns(all, options.by);
  const isKnown = (key: string | undefined): boolean => keys.some((field) => field.name === key);
  if (!keyNames(all, options.by).every(isKnown)) await checkKeys(all, options.by);
  const wanted = [...new Set([...written, ...keys])];
  const by = keysFor(wanted, all, options.by);
  const joined = await joinColumns({
    inputs,
    each,
    wanted,
    isSubset: Boolean(options.columns),
    keepsInt96: plainLayouts,
    budget,
    signal,
  });
  const sorted = joined.map((field) =>
    mapFields(
      sources.some(({ parquet }) => parquet) ? sortedField(field, plainLayouts) : field,
      withoutNotes,
    ),
  );
  const partitions = inputs.flatMap(({ source, partitions: own }) =>
    own.filter(([column]) => !source.fields.some((field) => field.name === column)),
  );
  for (const key of keyColumns(joined, by)) {
    const kind = partitions.some(([column]) => column === key.name) && unsortableKind(sources, key);
    if (kind)
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `can't sort by the column '${key.name}' of ${name}: pandas had ${kind} in it, whose order the folders' ` +
          'names have lost; have pandas write the files without it in partition_cols, or sort by another column',
      );
  }
  refuseKeys(joined, by, inputs);
  await checkKeys(sorted, by);

  const columns = joined.slice(0, written.length).map((field) => {
    if (toParquet) return parquetField(field, name);
    if (fieldsIn(field).some(isOpaque))
      throw unwritable(name, field.name, encoding.format, 'Arrow has no such type');
    return mapFields(field, withoutNotes);
  });
  const output = schemaText(
    columns,
    joinMetadata(sources, { fields: columns, isWhole, partitions }),
  );
  const plan: Plan = {
    inputs: name,
    sorted: schemaText(sorted),
    output,
    plainLayouts,
    encoding,
    rowGroupRows,
  };
  if (toParquet) {
    const hints = plainLayouts ? joinHints(inputs, columns) : columns.map(hintFor);
    plan.parquet = await layoutOf({ columns, sorted, hints, by, inputs: name }, signal);
  }
  return { plan, by };
}
