// Finds the columns of a set of files: which they have, and the type that holds each.
import * as arrow from 'apache-arrow';

import { codedError, codeOf } from '../../common/errors.js';
import type { Budget } from './budget.js';
import { fieldsIn, mapFields, meaningOf, positionsOf, withoutNotes, type Field } from './fields.js';
import { joinFields, typeShown } from './join.js';
import { rangeIndexesOf } from './pandas.js';
import { sortedField } from './parquet/columns.js';
import { readRows, type InputRange } from './rows.js';

const LEAVE_OUT = 'sort the files apart, or leave the column out with --columns';

function isInt64(text: string): boolean {
  return /^-?\d{1,19}$/.test(text) && String(BigInt.asIntN(64, BigInt(text))) === text;
}

/** Each file's columns, with those that its folders and its range index make. Files that are alike share a list. */
export function columnsOfEach(inputs: InputRange[]): Field[][] {
  const ranges = inputs.map(({ source }) => rangeIndexesOf(source));
  const labels = new Set(
    ranges
      .flat()
      .filter(({ isDefault }) => !isDefault)
      .map(({ column }) => column),
  );
  for (const fields of new Set(inputs.map(({ source }) => source.fields)))
    for (const { name } of fields) labels.add(name);
  const texts = new Set(
    inputs.flatMap(({ partitions }) =>
      partitions.filter(([, value]) => value !== null && !isInt64(value)).map(([name]) => name),
    ),
  );
  const lists = new Map<Field[], Map<string, Field[]>>();
  return inputs.map(({ source: { fields }, partitions }, i) => {
    const indexes = ranges[i]!.map(({ column }) => column).filter((name) => labels.has(name));
    const isNew = (name: string): boolean =>
      !indexes.includes(name) && !fields.some((field) => field.name === name);
    const folders = partitions.map(([name]) => name).filter(isNew);
    const key = JSON.stringify([indexes, folders]);
    const known = lists.get(fields) ?? new Map<string, Field[]>();
    if (!known.has(key)) {
      const made = (name: string, isText: boolean): Field =>
        new arrow.Field<arrow.DataType>(name, isText ? new arrow.Utf8() : new arrow.Int64(), true);
      known.set(key, [
        ...fields,
        ...folders.map((name) => made(name, texts.has(name))),
        ...indexes.map((name) => made(name, false)),
      ]);
    }
    return lists.set(fields, known).get(fields)!.get(key)!;
  });
}

const isInt96 = (field: Field): boolean => meaningOf(field) === 'INT96';

function asTimestamps(column: Field, unit: arrow.TimeUnit): Field {
  return mapFields(column, (field) =>
    isInt96(field)
      ? withoutNotes(field).clone({
          type: new arrow.Timestamp(unit, (field.type as arrow.Timestamp).timezone),
        })
      : field,
  );
}

/** INT96 holds more than either unit. Its values are read once, to see whether nanoseconds will do. */
async function unitFor(
  column: Field,
  inputs: InputRange[],
  budget: Budget,
  signal: AbortSignal | undefined,
): Promise<arrow.TimeUnit> {
  const type = new arrow.Struct([
    sortedField(asTimestamps(column, arrow.TimeUnit.NANOSECOND), true),
  ]);
  try {
    const { chunks } = await readRows(inputs, { type, plainLayouts: true, budget, signal });
    while (!(await chunks.next()).done);
    return arrow.TimeUnit.NANOSECOND;
  } catch (error) {
    // Damage shows again when the rows are read.
    if (codeOf(error) !== 'ERR_BAD_FILE') throw error;
    return arrow.TimeUnit.MICROSECOND;
  }
}

export interface Joining {
  inputs: InputRange[];
  each: Field[][];
  /** Some of the first file's columns. */
  wanted: Field[];
  /** Whether the files may have other columns too. */
  isSubset: boolean;
  keepsInt96: boolean;
  budget: Budget;
  signal: AbortSignal | undefined;
}

/** Matches columns by name, and gives the field that holds each of those wanted. */
export async function joinColumns({
  inputs,
  each,
  wanted,
  isSubset,
  keepsInt96,
  budget,
  signal,
}: Joining): Promise<Field[]> {
  const pathOf = (fields: Field[]): string => inputs[each.indexOf(fields)]!.source.path;
  const refusal = (
    fields: Field[],
    name: string,
    here: string,
    there: string,
    first = each[0]!,
  ): Error =>
    codedError(
      'ERR_BAD_FILE',
      `the column '${name}' is ${here} in ${pathOf(fields)}, but ${there} in ${pathOf(first)}; ${LEAVE_OUT}`,
    );
  const lists = [...new Set(each)];
  const matched = lists.map((fields) => {
    const positions = positionsOf(wanted, fields);
    const missing = wanted[positions.indexOf(-1)];
    if (missing) throw refusal(fields, missing.name, 'missing', typeShown(missing));
    const extra = isSubset ? undefined : fields[positionsOf(fields, wanted).indexOf(-1)];
    if (extra) throw refusal(fields, extra.name, typeShown(extra), 'missing');
    return positions.map((at) => fields[at]!);
  });

  const joined: Field[] = [];
  for (const i of wanted.keys()) {
    let fields = matched.map((own) => own[i]!);
    const join = (own: Field[], owners = lists): Field => {
      const first = Math.max(
        0,
        own.findIndex(({ typeId }) => typeId !== arrow.Type.Null),
      );
      return own.reduce((all, next, list) => {
        const field = joinFields(all, next);
        if (field) return field;
        throw refusal(
          owners[list]!,
          all.name,
          typeShown(next),
          typeShown(own[first]!),
          owners[first],
        );
      });
    };
    const hasInt96 = fields.map((field) => fieldsIn(field).some(isInt96));
    if (!keepsInt96 && hasInt96.includes(true)) {
      const column = join(
        fields.filter((_, list) => hasInt96[list]),
        lists.filter((_, list) => hasInt96[list]),
      );
      const own = inputs.filter((_, file) => hasInt96[lists.indexOf(each[file]!)]);
      const unit = await unitFor(column, own, budget, signal);
      fields = fields.map((field) => asTimestamps(field, unit));
    }
    joined.push(join(fields));
  }
  return joined;
}
