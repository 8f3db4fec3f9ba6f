// Decides which batches have the same columns, and finds the type that holds them all.
import { Type, type DataType, type Dictionary, type Field, type Int, type Struct } from 'apache-arrow';

import { codedError } from '../../../common/errors.js';

/** What tells two types of one kind apart, beside their children. */
const TRAITS = ['typeId', 'bitWidth', 'isSigned', 'precision', 'scale', 'unit', 'timezone', 'byteWidth', 'listSize', 'mode', 'typeIds', 'isOrdered'];

export function isDictionary(type: DataType): type is Dictionary {
  return type.typeId === Type.Dictionary;
}

function altered<T extends DataType>(type: T, changes: object): T {
  return Object.assign(Object.create(Object.getPrototypeOf(type) as object) as T, type, changes);
}

export function withChildren<T extends DataType>(type: T, children: readonly Field[]): T {
  return children.every((field, i) => field === type.children[i]) ? type : altered(type, { children });
}

/** The type with each dictionary's codes in place of its values. */
export function codesOnly<T extends DataType>(type: T): T {
  if (isDictionary(type)) return type.indices as DataType as T;
  const fields = (type.children ?? []) as Field[];
  return withChildren(type, fields.map((field) => field.clone({ type: codesOnly(field.type) })));
}

function traitOf(type: DataType, trait: string): string {
  return String(Reflect.get(type, trait) ?? '');
}

function commonField(a: Field | undefined, b: Field | undefined, named: boolean): Field | undefined {
  if (!a || !b || (named && a.name !== b.name)) return undefined;
  const type = commonType(a.type, b.type);
  const nullable = a.nullable || b.nullable;
  return type === a.type && nullable === a.nullable ? a : type && a.clone({ type, nullable });
}

/** Writers choose nullability, the width of codes and the name of a list's child file by file. */
function commonType(a: DataType, b: DataType): DataType | undefined {
  if (a === b) return a;
  if (TRAITS.some((trait) => traitOf(a, trait) !== traitOf(b, trait))) return undefined;
  if (isDictionary(a)) {
    const { dictionary, indices } = b as Dictionary;
    if (!commonType(a.dictionary, dictionary)) return undefined;
    const reach = ({ bitWidth, isSigned }: Int): number => bitWidth - Number(isSigned);
    return reach(indices) > reach(a.indices) ? altered(a, { indices }) : a;
  }
  const [ours, theirs] = [a.children ?? [], b.children ?? []] as [Field[], Field[]];
  const named = a.typeId === Type.Struct || a.typeId === Type.Union;
  const fields = ours.map((field, i) => commonField(field, theirs[i], named));
  if (ours.length !== theirs.length || fields.includes(undefined)) return undefined;
  return withChildren(a, fields as Field[]);
}

function shown(field: Field | undefined): string {
  if (!field) return 'missing';
  const ordered = isDictionary(field.type) && field.type.isOrdered;
  return `'${field.name}' (${ordered ? 'ordered ' : ''}${String(field.type)})`;
}

/** The columns that hold both, which are `first` itself if that will do. The names are for the error. */
export function commonColumns(first: Struct, next: Struct, firstName = 'the first batch', nextName = 'a batch'): Struct {
  const common = commonType(first, next);
  if (common) return common as Struct;
  let at = 0;
  while (commonField(first.children[at], next.children[at], true)) at++;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    `the schema of ${nextName} differs from that of ${firstName}: its column ${at + 1} is ` +
      `${shown(next.children[at])}, and there it is ${shown(first.children[at])}`,
  );
}
