// Says how the codec is to see a column of an input. Pages depend only on a leaf's physical type and on
// which fields above it are optional or repeated. So any column reads as plain structs and lists.
import * as arrow from 'apache-arrow';

import { isDictionary, withChildren } from '../../external/schema.js';
import { WIDE_INT96 } from '../convert.js';
import {
  childrenOf,
  fieldsIn,
  isList,
  mapTypes,
  meaningOf,
  schemaText,
  storedOf,
  plainText,
  textKindOf,
  type Field,
} from '../fields.js';
import {
  PHYSICAL,
  REPETITION,
  type ColumnReader,
  type Element,
  type LeafReader,
} from './protocol.js';
import { CONVERTED } from './types.js';

/** The codec's fields all have this name, so that they are matched by position. */
const NAME = 'c';
/** The decoded bytes of a value by its physical type, with the levels that the codec keeps meanwhile. */
const WIDTHS = [2, 6, 10, 18, 6, 10, 10];

/**
 * The field in which a column from Parquet is sorted. With `plainLayouts`, as for Parquet output, no reader will
 * see it, and strings and lists take their simplest layouts.
 */
export function sortedField(field: Field, plainLayouts: boolean): Field {
  return mapTypes(field, (type, own) => {
    if (meaningOf(own) === 'INT96') return WIDE_INT96;
    // Each row group has its own dictionary, which may outgrow the codes that its writer had.
    if (isDictionary(type))
      return new arrow.Dictionary(type.dictionary, new arrow.Int32(), type.id, type.isOrdered);
    if (!plainLayouts) return type;
    const text = textKindOf(type);
    if (text) return plainText(text);
    return isList(type) && type.typeId !== arrow.Type.Map
      ? new arrow.List(type.children[0]!)
      : type;
  });
}

export function leafCount(field: Field): number {
  return fieldsIn(field).filter(({ type }) => childrenOf(type).length === 0).length;
}

/** The physical type, with only such annotations as make the codec convert values. */
function leafElement(field: Field, repetition: number): Element {
  const { type: physical, length } = storedOf(field)![0]!;
  const own = { name: NAME, repetition, type: physical, length };
  if (physical === PHYSICAL.int96) return { ...own, type: PHYSICAL.fixedBytes, length: 12 };
  if (meaningOf(field) === 'INT128') return own;
  const type = isDictionary(field.type) ? (field.type.dictionary as arrow.DataType) : field.type;
  const converted = (name: string): Element => ({ ...own, converted: CONVERTED.indexOf(name) });
  if (textKindOf(type) === 'Utf8') return converted('STRING');
  if (arrow.DataType.isDecimal(type))
    return { ...converted('DECIMAL'), scale: type.scale, precision: type.precision };
  if (arrow.DataType.isInt(type) && type.bitWidth < 32)
    return converted(`${type.isSigned ? '' : 'U'}INT_${type.bitWidth}`);
  return own;
}

/** `column` is a {@link sortedField}, and `firstLeaf` the number of leaves before it in its file. */
export function readerOf(column: Field, firstLeaf: number): ColumnReader {
  const elements: Element[] = [];
  const leaves: LeafReader[] = [];
  const visit = (field: Field, definitionAbove: number, maxRepetition: number): Field => {
    const { type, nullable } = field;
    const repetition = nullable ? REPETITION.optional : REPETITION.required;
    const maxDefinition = definitionAbove + Number(nullable);
    const children = childrenOf(type);
    const hinted = (own: arrow.DataType): Field => new arrow.Field(NAME, own, nullable);
    if (isList(type)) {
      elements.push(
        { name: NAME, repetition, children: 1, converted: CONVERTED.indexOf('LIST') },
        { name: 'list', repetition: REPETITION.repeated, children: 1 },
      );
      const item = visit(children[0]!, maxDefinition + 1, maxRepetition + 1);
      return hinted(
        type.typeId === arrow.Type.Map ? new arrow.List(item) : withChildren(type, [item]),
      );
    }
    if (children.length > 0) {
      elements.push({ name: NAME, repetition, children: children.length });
      return hinted(
        new arrow.Struct(children.map((child) => visit(child, maxDefinition, maxRepetition))),
      );
    }
    const element = leafElement(field, repetition);
    const width = arrow.DataType.isDecimal(type)
      ? 32
      : (WIDTHS[element.type!] ?? element.length! + 2);
    elements.push(element);
    leaves.push({
      index: firstLeaf + leaves.length,
      type: element.type!,
      maxDefinition,
      maxRepetition,
      width,
      isDictionary: isDictionary(type),
    });
    return hinted(type);
  };
  const hint = schemaText([visit(column, 0, 0)]);
  return { name: column.name, elements, hint, leaves };
}
