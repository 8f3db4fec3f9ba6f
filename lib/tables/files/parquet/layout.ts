// Decides, before any row is read, what a Parquet output will look like, or refuses a column.
import * as arrow from 'apache-arrow';

import { isDictionary } from '../../external/schema.js';
import { parseBy, type SortKey } from '../../memory/sort-keys.js';
import { nullsOf, TWELVE_BYTES } from '../convert.js';
import { unwritable } from '../failure.js';
import {
  childrenOf,
  fieldsIn,
  mapFields,
  mapTypes,
  schemaText,
  storedOf,
  textKindOf,
  withoutNotes,
  type Field,
} from '../fields.js';
import { elementsOf } from './elements.js';
import { hasOrder, leafRows, leavesOf, type Leaf } from './leaves.js';
import type { Element, SortingColumn } from './protocol.js';
import { CodecError, inThread } from './threads.js';

export interface ParquetLayout {
  elements: Element[];
  createdBy: string | undefined;
  /** The Arrow schema to leave in the footer, if any. */
  hint: string | undefined;
  /** The first keys, as far as Parquet can express their order. */
  sorting: SortingColumn[];
}

function nearestType(type: arrow.DataType): arrow.DataType {
  const { TimeUnit, DataType } = arrow;
  if (DataType.isTimestamp(type) && type.unit === TimeUnit.SECOND)
    return new arrow.Timestamp(TimeUnit.MILLISECOND, type.timezone);
  if (DataType.isTime(type) && type.unit === TimeUnit.SECOND) return new arrow.TimeMillisecond();
  if (DataType.isDate(type)) return new arrow.DateDay();
  if (DataType.isInterval(type)) return new arrow.Interval(arrow.IntervalUnit.MONTH_DAY_NANO);
  return type;
}

function obstacleIn({ type }: Field): string | undefined {
  if (type.typeId === arrow.Type.Union) return 'it has no unions';
  if (type.typeId === arrow.Type.Struct && type.children.length === 0)
    return 'it has no structs without fields';
  if (!isDictionary(type) || textKindOf(type.dictionary as arrow.DataType)) return undefined;
  if (type.children) return 'it has no dictionaries of nested values';
  return type.isOrdered
    ? 'it keeps the order of a dictionary only for strings and bytes'
    : undefined;
}

/** The field that a reader of the Parquet file will see. */
export function parquetField(column: Field, inputs: string): Field {
  const obstacle = fieldsIn(column).map(obstacleIn).find(Boolean);
  if (obstacle) throw unwritable(inputs, column.name, 'parquet', obstacle);
  const nullable = mapFields(column, (field) =>
    field.typeId === arrow.Type.Null ? field.clone({ nullable: true }) : field,
  );
  return mapTypes(nullable, (type, field) => {
    if (storedOf(field)) return type;
    const entries = isDictionary(type) ? (type.dictionary as arrow.DataType) : type;
    return textKindOf(entries) ? type : nearestType(entries);
  });
}

/** The field for the footer's Arrow schema, if the inputs have none. */
export function hintFor(column: Field): Field {
  return mapTypes(mapFields(column, withoutNotes), (type) =>
    type.typeId === arrow.Type.Interval ? TWELVE_BYTES : type,
  );
}

function sortingOf(columns: Field[], leaves: Leaf[], by: SortKey[]): SortingColumn[] {
  const sorting: SortingColumn[] = [];
  for (const { path, descending, nullsFirst, byCodes } of parseBy(by)) {
    let field: Field | undefined;
    const positions = path.map((step, depth) => {
      const fields = depth === 0 ? columns : field ? childrenOf(field.type) : [];
      const position =
        typeof step === 'number' ? step : fields.findIndex(({ name }) => name === step);
      field = fields[position];
      return position;
    });
    const leaf = leaves.findIndex((own) => own.path.join() === positions.join());
    if (
      leaf < 0 ||
      !hasOrder(leaves[leaf]!) ||
      (byCodes ?? (field!.type as arrow.Dictionary).isOrdered)
    )
      break;
    sorting.push({ leaf, descending, nullsFirst });
  }
  return sorting;
}

/** `sorted` starts with the field in which each of the output's `columns` is sorted. */
export async function layoutOf(
  {
    columns,
    sorted,
    hints,
    by,
    inputs,
  }: {
    columns: Field[];
    sorted: Field[];
    hints: Field[] | undefined;
    by: SortKey[];
    inputs: string;
  },
  signal: AbortSignal | undefined,
): Promise<ParquetLayout> {
  const leaves = leavesOf(columns);
  const empty = sorted.slice(0, columns.length).map(({ type }) => nullsOf(type, 0));
  const probes = leaves.map((leaf) => leafRows(leaf, [empty[leaf.path[0]!]!], true));
  const { createdBy, stored } = await inThread('storedLeaves', [probes], signal).catch(
    (error: unknown) => {
      throw error instanceof CodecError
        ? unwritable(inputs, error.column!, 'parquet', error.message)
        : error;
    },
  );
  return {
    elements: [
      { name: 'schema', children: columns.length },
      ...columns.flatMap((field) => elementsOf(field, stored)),
    ],
    createdBy,
    hint: hints && schemaText(hints),
    sorting: sortingOf(columns, leaves, by),
  };
}
