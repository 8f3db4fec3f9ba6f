// What joining the dictionaries of many batches can do to a column's type.
import * as arrow from 'apache-arrow';

import { isDictionary, withChildren } from '../external/schema.js';
import { childrenOf, fieldsIn, type Field } from './fields.js';

/** Widens the codes that can't number the data's dictionaries. */
export function withFittingCodes(field: Field, data: arrow.Data | undefined): Field {
  const { type } = field;
  if (!isDictionary(type)) {
    const children = childrenOf(type).map((child, i) => withFittingCodes(child, data?.children[i]));
    return field.clone({ type: withChildren(type, children) });
  }
  const { bitWidth, isSigned } = type.indices;
  if ((data?.dictionary?.length ?? 0) <= 2 ** (bitWidth - Number(isSigned))) return field;
  return field.clone({
    type: new arrow.Dictionary(type.dictionary, new arrow.Int32(), type.id, type.isOrdered),
  });
}

/** Whether a dictionary of the field is ordered, and that of the data no longer is. */
export function hasLostOrder(field: Field, { type }: arrow.Data): boolean {
  const ordered = (own: Field): number =>
    fieldsIn(own).filter((inner) => isDictionary(inner.type) && inner.type.isOrdered).length;
  return ordered(field) > ordered(new arrow.Field('', type));
}
