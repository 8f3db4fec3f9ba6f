// Finds the Arrow field for a Parquet column: the type that pyarrow shows, where that keeps every value.
// A logical type that isn't known here gets the field of its physical type, and is marked as unknown.
import * as arrow from 'apache-arrow';

import { isDictionary } from '../../external/schema.js';
import {
  childrenOf,
  EXTENSION,
  isList,
  MEANING,
  STORED,
  plainText,
  textKindOf,
  typeNameOf,
  type Field,
} from '../fields.js';
import { PHYSICAL, REPETITION, type Annotation, type Element } from './protocol.js';

const { TimeUnit } = arrow;

export const FIELD_ID = 'PARQUET:field_id';

/** The logical types, by their field's number in parquet.thrift. */
// prettier-ignore
export const LOGICAL = {
  STRING: 1, MAP: 2, LIST: 3, ENUM: 4, DECIMAL: 5, DATE: 6, TIME: 7, TIMESTAMP: 8, INTERVAL: 9, INTEGER: 10,
  NULL: 11, JSON: 12, BSON: 13, UUID: 14, FLOAT16: 15, VARIANT: 16, GEOMETRY: 17, GEOGRAPHY: 18,
} as const;

/** The annotations that came before logical types. */
// prettier-ignore
export const CONVERTED = [
  'STRING', 'MAP', 'MAP_KEY_VALUE', 'LIST', 'ENUM', 'DECIMAL', 'DATE', 'TIME_1', 'TIME_2', 'TIMESTAMP_1', 'TIMESTAMP_2',
  'UINT_8', 'UINT_16', 'UINT_32', 'UINT_64', 'INT_8', 'INT_16', 'INT_32', 'INT_64', 'JSON', 'BSON', 'INTERVAL',
];

/** Arrow's extension types for logical types. */
export const EXTENSIONS = {
  JSON: 'arrow.json',
  UUID: 'arrow.uuid',
  VARIANT: 'arrow.parquet.variant',
} as const;

const EDGES = ['spherical', 'vincenty', 'thomas', 'andoyer', 'karney'];

interface Node {
  element: Element;
  children: Node[];
}

interface Typed {
  type: arrow.DataType;
  meaning?: string;
  extension?: [name: string, metadata: string];
}

/** The name of an element's logical type, or '' for none, and its parameters. */
function annotationOf({ logical, converted, scale = 0, precision }: Element): [string, Annotation] {
  if (logical) {
    const [name = 'unknown', id] =
      Object.entries(LOGICAL).find(([, own]) => logical[`field_${own}`]) ?? [];
    return [name, logical[`field_${id ?? 0}`] as Annotation];
  }
  const name = converted === undefined ? '' : (CONVERTED[converted] ?? 'unknown');
  const [, kind, number] = /^(.*)_(\d+)$/.exec(name) ?? [];
  if (!kind) return [name, { field_1: scale, field_2: precision }];
  if (kind.endsWith('INT'))
    return ['INTEGER', { field_1: Number(number), field_2: kind === 'INT' }];
  return [kind, { field_1: true, field_2: { [`field_${number}`]: {} } }];
}

function unitOf(parameters: Annotation): arrow.TimeUnit | undefined {
  const { field_1: milli, field_2: micro, field_3: nano } = parameters.field_2 as Annotation;
  if (milli || micro) return milli ? TimeUnit.MILLISECOND : TimeUnit.MICROSECOND;
  return nano ? TimeUnit.NANOSECOND : undefined;
}

function physicalTypeOf({ type, length }: Element): arrow.DataType {
  const { Bool, Int32, Int64, Float32, Float64, Binary, FixedSizeBinary } = arrow;
  if (type === PHYSICAL.fixedBytes) return new FixedSizeBinary(length!);
  if (type === PHYSICAL.int96) return new arrow.Timestamp(TimeUnit.NANOSECOND);
  const Class = [Bool, Int32, Int64, undefined, Float32, Float64, Binary][type!];
  if (!Class) throw new Error(`it has a physical type that hipsort doesn't know (${type})`);
  return new Class();
}

/** Strings and bytes take their layout from the hint. */
function textType(kind: 'Utf8' | 'Binary', hint: arrow.DataType | undefined): arrow.DataType {
  if (hint && isDictionary(hint) && textKindOf(hint.dictionary as arrow.DataType))
    return new arrow.Dictionary(plainText(kind), hint.indices, 0, hint.isOrdered);
  return hint && textKindOf(hint) === kind ? hint : plainText(kind);
}

function unannotated(element: Element, hint: arrow.DataType | undefined): Typed {
  const { type, length } = element;
  const { bitWidth, isSigned, timezone, unit } = (hint ?? {}) as Partial<
    arrow.Int & Pick<arrow.Timestamp, 'timezone' | 'unit'>
  >;
  const name = hint ? typeNameOf(hint) : '';
  if (type === PHYSICAL.int96)
    return { type: new arrow.Timestamp(TimeUnit.NANOSECOND, timezone), meaning: 'INT96' };
  if (type === PHYSICAL.bytes) return { type: textType('Binary', hint) };
  // Polars stores these little-endian, as Arrow does its decimals.
  if (length === 16 && name === 'Int' && (bitWidth as number) === 128)
    return isSigned
      ? { type: new arrow.Decimal(0, 38, 128), meaning: 'INT128' }
      : { type: physicalTypeOf(element), meaning: 'unknown type UInt128' };
  // Types that Parquet lacks, which their writer has stored as integers.
  const isWide =
    name === 'Timestamp' ||
    name === 'Duration' ||
    (name === 'Date' && (unit as number) === (arrow.DateUnit.MILLISECOND as number));
  const isTemporal =
    type === PHYSICAL.int64
      ? isWide
      : type === PHYSICAL.int32 && name === 'Time' && bitWidth === 32;
  return { type: isTemporal ? hint! : physicalTypeOf(element) };
}

function geometry(
  name: string,
  { field_1: crs, field_2: edges }: Annotation,
  hint: arrow.DataType | undefined,
): Typed {
  const metadata = JSON.stringify({
    crs: crs || 'OGC:CRS84',
    edges: name === 'GEOGRAPHY' ? EDGES[Number(edges ?? 0)] : undefined,
  });
  return {
    type: textType('Binary', hint),
    meaning: `${name} ${metadata}`,
    extension: ['geoarrow.wkb', metadata],
  };
}

/** Undefined if the annotation is unknown, or doesn't suit the physical type. */
function annotated(element: Element, hint: arrow.DataType | undefined): Typed | undefined {
  const [name, parameters] = annotationOf(element);
  const { field_1: first, field_2: second } = (
    typeof parameters === 'object' ? parameters : {}
  ) as Record<string, number>;
  const { type, length = 0 } = element;
  const bits = type === PHYSICAL.int32 ? 32 : type === PHYSICAL.int64 ? 64 : 0;
  const isFixed = (bytes: number): boolean => type === PHYSICAL.fixedBytes && length === bytes;
  const when = (suits: unknown, make: () => Typed): Typed | undefined =>
    suits ? make() : undefined;
  const isText = type === PHYSICAL.bytes;
  switch (name) {
    case '':
      return unannotated(element, hint);
    case 'NULL':
      return { type: new arrow.Null() };
    case 'STRING':
      return when(isText, () => ({ type: textType('Utf8', hint) }));
    case 'ENUM':
      return when(isText, () => ({ type: textType('Utf8', hint), meaning: name }));
    case 'JSON':
      return when(isText, () => ({
        type: textType('Utf8', hint),
        extension: [EXTENSIONS.JSON, ''],
      }));
    case 'BSON':
      return when(isText, () => ({ type: textType('Binary', hint), meaning: name }));
    case 'GEOMETRY':
    case 'GEOGRAPHY':
      return when(isText, () => geometry(name, parameters, hint));
    case 'UUID':
      return when(isFixed(16), () => ({
        type: physicalTypeOf(element),
        extension: [EXTENSIONS.UUID, ''],
      }));
    case 'FLOAT16':
      return when(isFixed(2), () => ({ type: new arrow.Float16() }));
    case 'INTERVAL':
      return when(isFixed(12), () => ({
        type: new arrow.Interval(arrow.IntervalUnit.MONTH_DAY_NANO),
      }));
    case 'INTEGER':
      return when([8, 16, 32, 64].includes(first!) && bits === Math.max(32, first!), () => ({
        type: new arrow.Int(Boolean(second), first as 32),
      }));
    case 'DATE':
      return when(bits === 32, () => ({ type: new arrow.DateDay() }));
    case 'TIME': {
      const unit = unitOf(parameters);
      const suits = unit !== undefined && bits === (unit === TimeUnit.MILLISECOND ? 32 : 64);
      return when(suits, () => ({
        type: new arrow.Time(unit!, bits as 32),
        meaning: first ? 'in UTC' : '',
      }));
    }
    case 'TIMESTAMP': {
      const unit = unitOf(parameters);
      const zone = first ? (hint as arrow.Timestamp | undefined)?.timezone || 'UTC' : null;
      return when(unit !== undefined && bits === 64, () => ({
        type: new arrow.Timestamp(unit!, zone),
      }));
    }
    case 'DECIMAL': {
      const hinted = hint && arrow.DataType.isDecimal(hint) ? hint.bitWidth : 128;
      const width = second! > 38 || (type === PHYSICAL.fixedBytes && length > 16) ? 256 : hinted;
      const suits =
        second! >= 1 && second! <= 76 && length <= 32 && (bits || isText || isFixed(length));
      return when(suits, () => ({ type: new arrow.Decimal(first!, second!, width) }));
    }
    default:
      return undefined;
  }
}

function unknown({ logical, converted }: Element): string {
  if (logical?.field_0)
    throw new Error("it has a logical type that hipsort doesn't know, and can't write back");
  return `unknown type ${JSON.stringify(logical ?? converted)}`;
}

function makeField(
  name: string,
  nullable: boolean,
  typed: Typed,
  stored: Element[],
  hint: Field | undefined,
): Field {
  const metadata = new Map(hint?.metadata);
  const { type, meaning, extension } = typed;
  if (extension && !metadata.has(EXTENSION))
    metadata.set(EXTENSION, extension[0]).set('ARROW:extension:metadata', extension[1]);
  if ((stored[0]?.id ?? -1) >= 0) metadata.set(FIELD_ID, String(stored[0]!.id));
  metadata.delete(MEANING);
  if (meaning) metadata.set(MEANING, meaning);
  metadata.set(
    STORED,
    JSON.stringify(stored, (key, value: unknown) => (key === 'field_0' ? undefined : value)),
  );
  return new arrow.Field(name, type, nullable, metadata);
}

function listOf(item: Node, hint: Field | undefined): arrow.DataType {
  const hinted = hint && isList(hint.type) ? hint.type : undefined;
  const child = fieldOf(item, hinted && childrenOf(hinted)[0], true);
  if (hinted && arrow.DataType.isFixedSizeList(hinted))
    return new arrow.FixedSizeList(hinted.listSize, child);
  return hinted && typeNameOf(hinted) === 'LargeList'
    ? new arrow.LargeList(child)
    : new arrow.List(child);
}

/** Follows the format's rules for older writers' lists. `isItem` says that a list stands for the node's repetition. */
function fieldOf(node: Node, hint: Field | undefined, isItem = false): Field {
  const { element, children } = node;
  const { name, repetition } = element;
  if (repetition === REPETITION.repeated && !isItem)
    return makeField(name, false, { type: listOf(node, hint) }, [], hint);
  const make = (typed: Typed, ...inner: Element[]): Field =>
    makeField(name, repetition === REPETITION.optional, typed, [element, ...inner], hint);
  if (children.length === 0) {
    if (element.type === undefined) throw new Error('it is a group with no fields');
    return make(
      annotated(element, hint?.type) ?? {
        type: physicalTypeOf(element),
        meaning: unknown(element),
      },
    );
  }

  const [kind] = annotationOf(element);
  const [only] = children as [Node];
  const isMap = kind.startsWith('MAP');
  if (
    (isMap || kind === 'LIST') &&
    children.length === 1 &&
    only.element.repetition === REPETITION.repeated
  ) {
    const [first] = only.children;
    const isWrapper =
      only.children.length === 1 &&
      first!.element.repetition !== REPETITION.repeated &&
      !['array', `${name}_tuple`].includes(only.element.name);
    if (isWrapper) return make({ type: listOf(first!, hint) }, only.element);
    const list = listOf(only, hint);
    const hasKeys =
      isMap && only.children.length === 2 && first!.element.repetition === REPETITION.required;
    const keysSorted = (hint?.type as arrow.Map_ | undefined)?.keysSorted;
    return make({ type: hasKeys ? new arrow.Map_(list.children[0]! as never, keysSorted) : list });
  }

  const hints =
    hint?.typeId === arrow.Type.Struct && hint.type.children.length === children.length
      ? childrenOf(hint.type)
      : [];
  const type = new arrow.Struct(children.map((child, i) => fieldOf(child, hints[i])));
  if (kind === 'VARIANT') return make({ type, extension: [EXTENSIONS.VARIANT, ''] });
  return make(kind === '' || isMap ? { type } : { type, meaning: unknown(element) });
}

/** `hints` has the writer's own Arrow field for each column, if it left any. */
export function fieldsOfSchema(elements: Element[], hints: Field[] | undefined): Field[] {
  let next = 0;
  const nodeOf = (): Node => {
    const element = elements[next++]!;
    return { element, children: Array.from({ length: element.children ?? 0 }, nodeOf) };
  };
  return nodeOf().children.map((node, i) => {
    try {
      return fieldOf(node, hints?.[i]);
    } catch (error) {
      throw Object.assign(error as Error, { column: node.element.name });
    }
  });
}
