// Arrow's fields describe the columns of every format. What Arrow can't say of a Parquet column travels in
// two entries of its field's metadata, which no output gets.
import * as arrow from 'apache-arrow';

import { Encoder } from '../external/encoder.js';
import { isDictionary, withChildren } from '../external/schema.js';
import { altered } from '../memory/classes.js';
import type { Columns, Metadata } from './format.js';
import { checkMessage } from './ipc-metadata.js';
import type { Element } from './parquet/protocol.js';

export type Field = arrow.Field<arrow.DataType>;

export const EXTENSION = 'ARROW:extension:name';
/** The elements of the Parquet schema that stand for the field itself, as JSON. */
export const STORED = 'hipsort:stored';
/** What sets a Parquet type apart from others with the same Arrow type. */
export const MEANING = 'hipsort:meaning';

export function storedOf({ metadata }: Field): Element[] | undefined {
  const json = metadata.get(STORED);
  return json === undefined ? undefined : (JSON.parse(json) as Element[]);
}

export const meaningOf = ({ metadata }: Field): string => metadata.get(MEANING) ?? '';

/** Whether only Parquet has a type for its values. */
export const isOpaque = (field: Field): boolean => /^(unknown|INT128)/.test(meaningOf(field));

/** By name, as older versions of Arrow lack some. */
export const typeNameOf = ({ typeId }: arrow.DataType): string => arrow.Type[typeId];

export const isList = (type: arrow.DataType): boolean => /List$|^Map$/.test(typeNameOf(type));

/** Strings or bytes of any length, in any layout. */
export function textKindOf(type: arrow.DataType): 'Utf8' | 'Binary' | undefined {
  return /^(?:Large)?(Utf8|Binary)(?:View)?$/.exec(typeNameOf(type))?.[1] as 'Utf8' | undefined;
}

export function plainText(kind: 'Utf8' | 'Binary'): arrow.DataType {
  return kind === 'Utf8' ? new arrow.Utf8() : new arrow.Binary();
}

/** A dictionary has none, whatever its values are. */
export function childrenOf(type: arrow.DataType): Field[] {
  return isDictionary(type) ? [] : ((type.children ?? []) as Field[]);
}

/** The field and all within it, depth first. */
export function fieldsIn(field: Field): Field[] {
  return [
    field,
    ...((field.type.children ?? []) as Field[]).flatMap((child) => (child ? fieldsIn(child) : [])),
  ];
}

/** Changes each field within this one, and then itself. */
export function mapFields(field: Field, change: (field: Field) => Field): Field {
  const within = (type: arrow.DataType): arrow.DataType =>
    isDictionary(type)
      ? altered(type, { dictionary: within(type.dictionary as arrow.DataType) })
      : withChildren(
          type,
          childrenOf(type).map((child) => mapFields(child, change)),
        );
  return change(field.clone({ type: within(field.type) }));
}

export function mapTypes(
  field: Field,
  change: (type: arrow.DataType, field: Field) => arrow.DataType,
): Field {
  return mapFields(field, (own) => own.clone({ type: change(own.type, own) }));
}

export function withoutNotes(field: Field): Field {
  const metadata = new Map(
    [...field.metadata].filter(([key]) => key !== STORED && key !== MEANING),
  );
  return field.clone({ metadata });
}

/** Gives each dictionary an id of its own, as fields from several files may share theirs by chance. */
export function structOf(fields: Field[]): arrow.Struct {
  let id = 0;
  const renumbered = (type: arrow.DataType): arrow.DataType =>
    isDictionary(type) ? altered(type, { id: id++ }) : type;
  return new arrow.Struct(fields.map((field) => mapTypes(field, renumbered)));
}

/**
 * Where each of `wanted` is among `fields`, or −1. Fields are matched by name, and those that share a
 * name by their order.
 */
export function positionsOf(wanted: readonly Field[], fields: readonly Field[]): number[] {
  const places = new Map<string, number[]>();
  fields.forEach(({ name }, i) => places.set(name, [...(places.get(name) ?? []), i]));
  return wanted.map(({ name }) => places.get(name)?.shift() ?? -1);
}

/** Checks and mends a schema as apache-arrow has read it. */
export function fieldsOf(schema: arrow.Schema): Field[] {
  const fields = schema.fields as Field[];
  for (const field of fields.flatMap(fieldsIn)) {
    // It reads a list with no type of element, and fails on it only later.
    if (field.type.children?.some((child) => !child)) throw new Error('its schema is damaged');
    Object.assign(field, { name: field.name ?? '' });
  }
  return fields;
}

/** An IPC stream, in memory of its own. */
export function streamOf(
  { type, metadata }: Columns,
  chunks: arrow.Data<arrow.Struct>[] = [],
): Uint8Array<ArrayBuffer> {
  const encoder = new Encoder(arrow, new arrow.RecordBatchStreamWriter(), type, metadata);
  for (const chunk of chunks) encoder.write(chunk);
  encoder.finish();
  const stream = Buffer.allocUnsafeSlow(encoder.position);
  encoder.drain().reduce((at, piece) => (stream.set(piece, at), at + piece.length), 0);
  return stream;
}

/** A schema as Parquet's footers have it. */
export function schemaText(fields: Field[], metadata: Metadata = new Map()): string {
  return Buffer.from(streamOf({ type: structOf(fields), metadata })).toString('base64');
}

export function schemaFromText(text: string): { fields: Field[]; metadata: Metadata } {
  const stream = new Uint8Array(Buffer.from(text, 'base64'));
  const bytes = Buffer.from(stream.buffer);
  checkMessage(bytes.subarray(bytes.readInt32LE() === -1 ? 8 : 4));
  const { schema } = arrow.RecordBatchReader.from(stream).open();
  return { fields: fieldsOf(schema), metadata: schema.metadata };
}
