// Decides which batches have the same columns, and finds the type that holds them all.
import {
  Type,
  type DataType,
  type Dictionary,
  type Field,
  type Int,
  type Struct,
} from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { altered } from '../memory/classes.js';
import { typeText } from '../memory/column.js';

/** What tells two types of one kind apart, beside their children. */
const TRAITS = [
  'typeId',
  'bitWidth',
  'isSigned',
  'precision',
  'scale',
  'unit',
  'timezone',
  'byteWidth',
  'listSize',
  'mode',
  'typeIds',
];

export function isDictionary(type: DataType): type is Dictionary {
  return type.typeId === Type.Dictionary;
}

export function withChildren<T extends DataType>(type: T, children: readonly Field[]): T {
  return children.every((field, i) => field === type.children[i])
    ? type
    : (altered<DataType>(type, { children: [...children] }) as T);
}

/** The type with each dictionary in it replaced. */
export function mapDictionaries<T extends DataType>(
  parent: T,
  replace: (type: Dictionary, name: string) => DataType,
): T {
  const fields = ((parent.children ?? []) as Field<DataType>[]).map((field) => {
    const { type, name } = field;
    return field.clone({
      type: isDictionary(type) ? replace(type, name) : mapDictionaries(type, replace),
    });
  });
  return withChildren(parent, fields);
}

function traitOf(type: DataType, trait: string): string {
  return String(Reflect.get(type, trait) ?? '');
}

/** Whether two types are alike, but for their children and dictionaries. */
export function hasSameTraits(a: DataType, b: DataType): boolean {
  return TRAITS.every((trait) => traitOf(a, trait) === traitOf(b, trait));
}

export function widerCodes(a: Dictionary, b: Dictionary): Dictionary['indices'] {
  const bits = ({ bitWidth, isSigned }: Int): number => bitWidth - Number(isSigned);
  return bits(b.indices) > bits(a.indices) ? b.indices : a.indices;
}

function commonField(
  a: Field | undefined,
  b: Field | undefined,
  named: boolean,
  strict: boolean,
): Field | undefined {
  if (!a || !b || (named && a.name !== b.name)) return undefined;
  const type = commonType(a.type, b.type, strict);
  const nullable = a.nullable || b.nullable;
  return type === a.type && nullable === a.nullable ? a : type && a.clone({ type, nullable });
}

/** Writers choose nullability, the width of codes and the name of a list's child file by file. */
function commonType(a: DataType, b: DataType, strict: boolean): DataType | undefined {
  if (a === b) return a;
  if (!hasSameTraits(a, b)) return undefined;
  if (isDictionary(a)) {
    const other = b as Dictionary;
    if (!commonType(a.dictionary, other.dictionary, strict)) return undefined;
    if (strict && a.isOrdered !== other.isOrdered) return undefined;
    const indices = widerCodes(a, other);
    const isOrdered = a.isOrdered && other.isOrdered;
    return indices === a.indices && isOrdered === a.isOrdered
      ? a
      : altered(a, { indices, isOrdered });
  }
  const [ours, theirs] = [a.children ?? [], b.children ?? []] as [Field[], Field[]];
  const named = a.typeId === Type.Struct || a.typeId === Type.Union;
  const fields = ours.map((field, i) => commonField(field, theirs[i], named, strict));
  if (ours.length !== theirs.length || fields.includes(undefined)) return undefined;
  return withChildren(a, fields as Field[]);
}

function shown(field: Field | undefined): string {
  if (!field) return 'missing';
  const ordered = isDictionary(field.type) && field.type.isOrdered;
  return `'${field.name}' (${ordered ? 'ordered ' : ''}${typeText(field.type)})`;
}

/** The columns that hold two results of one sort. Joining dictionaries may have cost one its order. */
export function joinedColumns(first: Struct, next: Struct): Struct {
  return commonType(first, next, false) as Struct;
}

/** The columns that hold two inputs, which are `first` itself if that will do. The names are for the error. */
export function commonColumns(
  first: Struct,
  next: Struct,
  firstName: string,
  nextName: string,
): Struct {
  const common = commonType(first, next, true);
  if (common) return common as Struct;
  let at = 0;
  while (commonField(first.children[at], next.children[at], true, true)) at++;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    `the schema of ${nextName} differs from that of ${firstName}: its column ${at + 1} is ` +
      `${shown(next.children[at])}, and there it is ${shown(first.children[at])}`,
  );
}
