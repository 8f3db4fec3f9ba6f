// Makes the output's metadata from the inputs'. What describes rows or columns is made true, or dropped.
import { isDeepStrictEqual } from 'node:util';

import { codedError } from '../../common/errors.js';
import type { Field } from './fields.js';
import type { Partition } from './find.js';
import type { Metadata } from './format.js';
import { jsonIn, jsonText } from './json.js';
import { pandasMetadata } from './pandas.js';
import type { FileDescription } from './source.js';

const SPARK_SCHEMA = 'org.apache.spark.sql.parquet.row.metadata';
/** Spark reads old dates by another calendar where it finds these. */
const SPARK_CALENDARS = ['org.apache.spark.legacyDateTime', 'org.apache.spark.legacyINT96'];
/** Other programs' copies of the schema. */
const SCHEMAS =
  /^(parquet\.(avro|proto)\.|avro\.schema$|iceberg\.schema$|thrift\.|writer\.model\.name$)/;

interface GeoColumn {
  geometry_types?: string[];
  bbox?: number[] | undefined;
  covering?: { bbox?: { xmin?: string[] } } | undefined;
  [other: string]: unknown;
}

interface Geo {
  primary_column: string;
  columns: Record<string, GeoColumn>;
}

interface Output {
  fields: Field[];
  /** Whether it has every row of the inputs, in one file. */
  isWhole: boolean;
  /** The values that it takes from folders' names. */
  partitions: Partition[];
}

function disagreement(a: FileDescription, b: FileDescription, what: string): Error {
  return codedError(
    'ERR_BAD_FILE',
    `${b.path} differs from ${a.path} in ${what}; convert one of them, or sort them apart`,
  );
}

function geoMetadata(sources: FileDescription[], { fields, isWhole }: Output): string | undefined {
  const all = sources.map(({ metadata }) => jsonIn(metadata.get('geo')) as Geo | undefined);
  const first = all.findIndex((geo) => geo?.columns);
  if (first < 0) return undefined;
  const isWritten = (name: string | undefined): boolean =>
    fields.some((field) => field.name === name);
  const columns = Object.entries(all[first]!.columns)
    .filter(([name]) => isWritten(name))
    .map(([name, column]): [string, GeoColumn] => {
      const each = all.map((geo) => geo?.columns?.[name]);
      const other = each.findIndex((own) =>
        ['encoding', 'crs', 'edges', 'epoch'].some(
          (key) => !isDeepStrictEqual(own?.[key], column[key]),
        ),
      );
      if (other >= 0)
        throw disagreement(
          sources[first]!,
          sources[other]!,
          `the coordinate system or the encoding of the column '${name}'`,
        );
      const agreed = Object.entries(column).filter(([key, value]) =>
        each.every((own) => isDeepStrictEqual(own![key], value)),
      );
      const kept: GeoColumn = Object.fromEntries(agreed);
      const types = each.map((own) => own!.geometry_types ?? []); // An empty list means any.
      const union = [...new Set(types.flat())];
      const isExact = types.every((own) => own.length > 0) && (isWhole || union.length === 1);
      kept.geometry_types = isExact ? union : [];
      if (!isWhole) kept.bbox = undefined;
      if (!isWritten(kept.covering?.bbox?.xmin?.[0])) kept.covering = undefined;
      return [name, kept];
    });
  if (columns.length === 0) return undefined;
  const { primary_column: primary } = all[first]!;
  return jsonText({
    ...all[first],
    primary_column: isWritten(primary) ? primary : columns[0]![0],
    columns: Object.fromEntries(columns),
  });
}

/** Spark takes its columns from this, and has types here that Parquet lacks. */
function sparkSchema(text: string, fields: Field[], added: Field[]): string | undefined {
  const schema = jsonIn(text) as { fields?: { name: string }[] } | undefined;
  const own = fields.map((field) => {
    const { name, type } = field;
    const extra = {
      name,
      type: String(type) === 'Int64' ? 'long' : 'string',
      nullable: true,
      metadata: {},
    };
    return (
      schema?.fields?.find((known) => known.name === name) ??
      (added.includes(field) ? extra : undefined)
    );
  });
  return own.includes(undefined) ? undefined : jsonText({ ...schema, fields: own });
}

export function joinMetadata(sources: FileDescription[], output: Output): Metadata {
  const [first] = sources as [FileDescription];
  const { fields } = output;
  for (const key of SPARK_CALENDARS) {
    const other = sources.find(({ metadata }) => metadata.has(key) !== first.metadata.has(key));
    if (other) throw disagreement(first, other, `the calendar of its dates (${key})`);
  }
  const hasSameColumns =
    fields.length === first.fields.length &&
    fields.every(({ name }, i) => name === first.fields[i]!.name);
  const joined: Map<string, string | undefined> = new Map(
    [...first.metadata].filter(
      ([key, value]) =>
        (hasSameColumns || !SCHEMAS.test(key)) &&
        !value.includes('\uFFFD') && // apache-arrow has garbled bytes that aren't text.
        sources.every(({ metadata }) => metadata.get(key) === value),
    ),
  );
  const sparks = new Set(sources.map(({ metadata }) => metadata.get(SPARK_SCHEMA)));
  // Files of one table may differ in what can be null.
  const loose = new Set(
    [...sparks].map((text) => text?.replaceAll(/(?<=(nullable|ontainsNull)":)false/g, 'true')),
  );
  const [spark] = sparks.size === 1 ? sparks : loose.size === 1 ? loose : [];
  joined.set(SPARK_SCHEMA, spark);
  const added = fields.filter(({ name }) => !first.fields.some((field) => field.name === name));
  if (spark && !hasSameColumns) joined.set(SPARK_SCHEMA, sparkSchema(spark, fields, added));
  joined.set('pandas', pandasMetadata(sources, fields, output.partitions));
  joined.set('geo', geoMetadata(sources, output));
  return new Map([...joined].filter((entry): entry is [string, string] => entry[1] !== undefined));
}
