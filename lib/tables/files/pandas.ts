// pandas' metadata. It keeps an index of consecutive numbers only there, as a range, which is true only of
// rows in their first order. Such an index becomes a column.
import { Type } from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { totalOf } from '../../common/totals.js';
import type { Field } from './fields.js';
import type { Partition } from './find.js';
import { integerIn, jsonIn, jsonText } from './json.js';
import type { FileDescription } from './source.js';

interface Range {
  kind: 'range';
  name: unknown;
  start: number | string;
  stop: number | string;
  step: number | string;
}

interface PandasColumn {
  name: unknown;
  field_name?: string;
  [other: string]: unknown;
}

interface Pandas {
  index_columns?: (string | Range)[];
  columns?: PandasColumn[];
}

export interface RangeIndex {
  /** The name of the column that it becomes. */
  column: string;
  level: number;
  name: unknown;
  start: bigint;
  step: bigint;
  /** The index of a frame that was given none. It numbers the rows, and labels nothing. */
  isDefault: boolean;
  /** Whether it is as long as the file. pandas ignores one that isn't, when it reads that file alone. */
  fits: boolean;
}

const parsed = new WeakMap<object, Pandas | undefined>();

function pandasOf({ metadata }: FileDescription): Pandas | undefined {
  if (!parsed.has(metadata)) {
    const pandas = jsonIn(metadata.get('pandas')) as Pandas | undefined;
    const isUsable = Array.isArray(pandas?.index_columns) && Array.isArray(pandas.columns);
    parsed.set(metadata, isUsable ? pandas : undefined);
  }
  return parsed.get(metadata);
}

function statedRangesOf(source: FileDescription): RangeIndex[] {
  const levels = pandasOf(source)?.index_columns ?? [];
  const rows = BigInt(totalOf(source.groupRows, Number));
  return levels.flatMap((range, level) => {
    if (typeof range === 'string' || range.kind !== 'range') return [];
    const [start, stop, step] = [range.start, range.stop, range.step].map(integerIn) as [
      bigint,
      bigint,
      bigint,
    ];
    if (step === 0n) return [];
    const { name = null } = range;
    const isFree = typeof name === 'string' && !source.fields.some((field) => field.name === name);
    const isDefault = levels.length === 1 && name === null && start === 0n && step === 1n;
    return {
      column: isFree ? name : `__index_level_${level}__`,
      level,
      name,
      start,
      step,
      isDefault,
      fits: (stop - start + step - (step > 0n ? 1n : -1n)) / step === rows,
    };
  });
}

export function rangeIndexesOf(source: FileDescription): RangeIndex[] {
  return statedRangesOf(source).filter(({ fits }) => fits);
}

/**
 * Each part of a partitioned frame states the range of the whole, and not which of its labels it has.
 * `isWanted` says whether a column is written or is a key.
 */
export function refuseSplitIndex(
  sources: FileDescription[],
  isWanted: (column: string) => boolean,
): void {
  if (sources.length === 1) return;
  for (const source of sources) {
    const lost = statedRangesOf(source).find(
      ({ fits, isDefault, column }) => !fits && !isDefault && isWanted(column),
    );
    if (!lost) continue;
    const index = typeof lost.name === 'string' ? `'${lost.name}'` : `that starts at ${lost.start}`;
    throw codedError(
      'ERR_BAD_FILE',
      `can't keep the pandas index ${index} of ${source.path}: the file has only the range of a whole frame, ` +
        "and not its own rows' labels; have pandas write the files with index=True, or drop the index by " +
        'naming the other columns with --columns',
    );
  }
}

const nameOf = (column: PandasColumn): unknown => column.field_name ?? column.name;

/** Types such as Int64 keep integers exact beside nulls, where int64 would give floats. */
const isNullable = (column: PandasColumn): boolean =>
  /^(U?Int|boolean)/.test(String(column.numpy_type));

/** The entry of each column, from a file that has values in it if one does. */
function columnEntries(sources: FileDescription[]): Map<unknown, PandasColumn> {
  const entries = new Map<unknown, PandasColumn>();
  for (const source of sources) {
    const empty = source.fields
      .filter(({ typeId }) => typeId === Type.Null)
      .map(({ name }): unknown => name);
    for (const column of pandasOf(source)?.columns ?? []) {
      const old = entries.get(nameOf(column));
      if (!empty.includes(nameOf(column)) && (!old || isNullable(column)))
        entries.set(nameOf(column), column);
    }
  }
  return entries;
}

/** What pandas had in a partition column, if that had another order than `field` has. */
export function unsortableKind(sources: FileDescription[], field: Field): string | undefined {
  const entry = columnEntries(sources).get(field.name);
  if ((entry?.metadata as { ordered?: boolean } | undefined)?.ordered) return 'ordered categories';
  const types = [entry?.pandas_type, entry?.numpy_type];
  const isNumber = types.some((type) => /^(float|u?int|decimal|timedelta)/.test(String(type)));
  // The numpy_type of categories is that of their codes.
  return isNumber && entry?.pandas_type !== 'categorical' && field.typeId !== Type.Int
    ? 'numbers'
    : undefined;
}

/** pandas describes a partition column as it was before it became folders' names. */
function partitionEntry(old: PandasColumn, { typeId }: Field, hasNulls: boolean): PandasColumn {
  if (typeId !== Type.Int)
    return old.pandas_type === 'unicode'
      ? old
      : { ...old, pandas_type: 'unicode', numpy_type: 'object', metadata: null };
  const type = hasNulls || isNullable(old) ? 'Int64' : 'int64';
  return { ...old, pandas_type: 'int64', numpy_type: type, metadata: null };
}

export function pandasMetadata(
  sources: FileDescription[],
  fields: Field[],
  partitions: Partition[],
): string | undefined {
  const source =
    sources.find((own) => pandasOf(own)?.index_columns?.length) ?? sources.find(pandasOf);
  if (!source) return undefined;
  const pandas = pandasOf(source)!;
  const entries = columnEntries(sources);
  for (const column of pandas.columns ?? [])
    if (!entries.has(nameOf(column))) entries.set(nameOf(column), column);
  for (const field of fields) {
    const old = entries.get(field.name);
    const own = partitions.filter(([name]) => name === field.name);
    const hasNulls = own.some(([, value]) => value === null);
    if (old && own.length > 0) entries.set(field.name, partitionEntry(old, field, hasNulls));
  }
  const levels: unknown[] = [...(pandas.index_columns ?? [])];
  for (const { column, level, name } of rangeIndexesOf(source)) {
    levels[level] = column;
    entries.set(column, {
      name,
      field_name: column,
      pandas_type: 'int64',
      numpy_type: 'int64',
      metadata: null,
    });
  }
  const names = fields.map(({ name }): unknown => name);
  return jsonText({
    ...pandas,
    index_columns: levels.filter((level) => names.includes(level)),
    columns: names.flatMap((name) => entries.get(name) ?? []),
  });
}
