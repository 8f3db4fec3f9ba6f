// Finds the type that holds one column of several files, which different programs may have written.
import * as arrow from 'apache-arrow';

import { hasSameTraits, isDictionary, widerCodes, withChildren } from '../external/schema.js';
import { altered } from '../memory/classes.js';
import { typeText } from '../memory/column.js';
import {
  childrenOf,
  EXTENSION,
  isOpaque,
  MEANING,
  meaningOf,
  positionsOf,
  STORED,
  textKindOf,
  typeNameOf,
  type Field,
} from './fields.js';

/** Entries of a field's metadata that are part of its type. The last lists the values of a Polars Enum. */
const TYPE_KEYS = [EXTENSION, 'ARROW:extension:metadata', '_PL_ENUM_VALUES2'];

const isNull = ({ typeId }: arrow.DataType): boolean => typeId === arrow.Type.Null;

function joinChildren(a: arrow.DataType, b: arrow.DataType, byName: boolean): Field[] | undefined {
  const [ours, theirs] = [childrenOf(a), childrenOf(b)];
  const positions = byName ? positionsOf(ours, theirs) : [...ours.keys()];
  if (ours.length !== theirs.length || positions.includes(-1)) return undefined;
  const isMap = a.typeId === arrow.Type.Map; // Each writer has its own names for a map's key and value.
  const fields = ours.map((field, i) => joinFields(field, theirs[positions[i]!]!, !isMap));
  return fields.includes(undefined) ? undefined : (fields as Field[]);
}

function joinTypes(
  a: arrow.DataType,
  b: arrow.DataType,
  byName: boolean,
): arrow.DataType | undefined {
  if (isDictionary(a) && isDictionary(b)) {
    const dictionary = joinTypes(
      a.dictionary as arrow.DataType,
      b.dictionary as arrow.DataType,
      true,
    );
    if (!dictionary || a.isOrdered !== b.isOrdered) return undefined;
    return altered(a, { dictionary, indices: widerCodes(a, b) });
  }
  const text = textKindOf(a);
  if (text && text === textKindOf(b) && a.typeId !== b.typeId)
    return text === 'Utf8' ? new arrow.LargeUtf8() : new arrow.LargeBinary();
  const areLists = [a, b].every((type) => /^(Large)?List$/.test(typeNameOf(type)));
  if (!areLists && !hasSameTraits(a, b)) return undefined;
  if (
    a.typeId === arrow.Type.Union &&
    childrenOf(a).some(({ name }, i) => name !== b.children[i]?.name)
  )
    return undefined;
  const children = joinChildren(a, b, byName && a.typeId === arrow.Type.Struct);
  if (!children) return undefined;
  const type = withChildren(typeNameOf(b) === 'LargeList' ? b : a, children);
  return arrow.DataType.isMap(type)
    ? altered(type, { keysSorted: type.keysSorted && (b as arrow.Map_).keysSorted })
    : type;
}

function meanTheSame(a: Field, b: Field): boolean {
  if (TYPE_KEYS.some((key) => (a.metadata.get(key) ?? '') !== (b.metadata.get(key) ?? '')))
    return false;
  const areParquet = a.metadata.has(STORED) && b.metadata.has(STORED);
  return meaningOf(a) === meaningOf(b) || !(areParquet || isOpaque(a) || isOpaque(b));
}

/** A field that holds the values of both, or undefined if there is none. */
export function joinFields(a: Field, b: Field, byName = true): Field | undefined {
  if (a === b) return a;
  if (isNull(a.type) || isNull(b.type)) {
    const other = isNull(a.type) ? b : a;
    return other.type.typeId === arrow.Type.Union
      ? undefined
      : other.clone({ name: a.name, nullable: true });
  }
  const type = meanTheSame(a, b) ? joinTypes(a.type, b.type, byName) : undefined;
  const agreed = [...a.metadata].filter(
    ([key, value]) => key === STORED || key === MEANING || (b.metadata.get(key) ?? value) === value,
  );
  return type && a.clone({ type, nullable: a.nullable || b.nullable, metadata: new Map(agreed) });
}

/** Prints a type for an error, with every detail that can make two types incompatible. */
export function typeShown(field: Field): string {
  const { type, metadata } = field;
  const children = childrenOf(type).map((child) => `${child.name}: ${typeShown(child)}`);
  const name =
    children.length > 0
      ? `${String(type).replace(/<.*/s, '')}<${children.join(', ')}>`
      : typeText(type);
  const notes = [
    isDictionary(type) && type.isOrdered && 'ordered',
    arrow.DataType.isDecimal(type) && type.bitWidth !== 128 && `${type.bitWidth} bits`,
    meaningOf(field),
    ...TYPE_KEYS.map((key) => metadata.get(key)?.slice(0, 60)),
  ].filter(Boolean);
  return notes.length > 0 ? `${name} (${notes.join(', ')})` : name;
}
