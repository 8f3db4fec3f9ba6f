// Makes the schema of a Parquet output. A column from Parquet gets back the elements that its input had,
// whatever they mean. One from Arrow gets the codec's, and the logical types that the codec lacks.
import * as arrow from 'apache-arrow';

import { childrenOf, EXTENSION, isList, meaningOf, storedOf, type Field } from '../fields.js';
import { PHYSICAL, REPETITION, type Annotation, type Element } from './protocol.js';
import { CONVERTED, EXTENSIONS, FIELD_ID, LOGICAL } from './types.js';

type Annotated = Pick<Element, 'converted' | 'logical' | 'scale' | 'precision'>;

function annotated(name: keyof typeof LOGICAL, parameters: Annotation = {}): Annotated {
  const converted = CONVERTED.indexOf(name);
  return {
    converted: converted < 0 ? undefined : converted,
    logical: { [`field_${LOGICAL[name]}`]: parameters },
  };
}

function annotationFor({ type, metadata }: Field): Annotated | undefined {
  if (type.typeId === arrow.Type.Interval) return { converted: CONVERTED.indexOf('INTERVAL') };
  if (type.typeId === arrow.Type.Null) return annotated('NULL');
  if (arrow.DataType.isDecimal(type)) {
    const { scale, precision } = type;
    return { ...annotated('DECIMAL', { field_1: scale, field_2: precision }), scale, precision };
  }
  const name = (['JSON', 'UUID', 'VARIANT'] as const).find(
    (own) => EXTENSIONS[own] === metadata.get(EXTENSION),
  );
  return name && annotated(name, name === 'VARIANT' ? { field_1: 1 } : {});
}

function renamed(field: Field, name: string): Field {
  return storedOf(field) ? field : field.clone({ name });
}

/** `leaves` has the codec's element for each leaf, and loses those that are used. */
export function elementsOf(field: Field, leaves: Element[], isRepeated = false): Element[] {
  const { name, type, nullable, metadata } = field;
  const stored = storedOf(field);
  const id = /^\d{1,9}$/.test(metadata.get(FIELD_ID) ?? '')
    ? Number(metadata.get(FIELD_ID))
    : undefined;
  const repetition = REPETITION[isRepeated ? 'repeated' : nullable ? 'optional' : 'required'];
  const own = { name, repetition, id };
  const children = childrenOf(type);
  if (children.length === 0) {
    const leaf = leaves.shift()!;
    if (!stored) return [{ ...leaf, ...annotationFor(field), ...own }];
    // The codec chooses the physical type of a decimal.
    const physical =
      meaningOf(field) === 'INT96'
        ? { type: PHYSICAL.int96, length: undefined }
        : { type: leaf.type, length: leaf.length };
    return [{ ...stored[0], ...physical, ...own }];
  }
  if (!isList(type)) {
    const group = { ...(stored?.[0] ?? annotationFor(field)), ...own, children: children.length };
    return [group, ...children.flatMap((child) => elementsOf(child, leaves))];
  }

  const [item] = children as [Field];
  // A map, or an older writer's list, repeats its item itself. Such an item can't be null.
  if (stored && stored.length < 2 && !item.nullable && (stored.length === 1 || !nullable))
    return [...stored.map((outer) => ({ ...outer, ...own })), ...elementsOf(item, leaves, true)];
  if (type.typeId === arrow.Type.Map) {
    const pair = childrenOf(item.type).map((child, i) => renamed(child, i === 0 ? 'key' : 'value'));
    const entries = new arrow.Field('key_value', new arrow.Struct(pair));
    return [{ ...annotated('MAP'), ...own, children: 1 }, ...elementsOf(entries, leaves, true)];
  }
  const [outer, wrapper] = stored?.length === 2 ? stored : [annotated('LIST'), { name: 'list' }];
  return [
    { ...outer, ...own, children: 1 },
    { ...(wrapper as Element), repetition: REPETITION.repeated, children: 1 },
    ...elementsOf(renamed(item, 'element'), leaves),
  ];
}
