// The language of filters on metadata, and its translation into a tree of conditions.
import { badArgument, codedError } from '../../common/errors.js';
import { checkedList } from './encode.js';

/** What a filter can compare a value of the metadata with. */
export type FilterValue = string | number | boolean | null;

/** Conditions on one key, which must all hold. A missing key meets only `$ne` and `$nin`. */
export interface FilterOperators {
  /** The value equals this. */
  $eq?: FilterValue;
  /** The value differs from this. */
  $ne?: FilterValue;
  /** The value is greater than this. */
  $gt?: number | string;
  /** The value is at least this. */
  $gte?: number | string;
  /** The value is less than this. */
  $lt?: number | string;
  /** The value is at most this. */
  $lte?: number | string;
  /** The value is one of these. */
  $in?: readonly FilterValue[];
  /** The value is none of these. */
  $nin?: readonly FilterValue[];
}

/** Conditions on the metadata's keys, which must all hold. A bare value means `$eq`. */
export interface MetadataFilter {
  /** All of these filters hold. */
  $and?: readonly MetadataFilter[];
  /** At least one of these filters holds. */
  $or?: readonly MetadataFilter[];
  [key: string]: FilterValue | FilterOperators | readonly MetadataFilter[];
}

export type Bound = '<' | '<=' | '>' | '>=';

export type Condition =
  | { op: '$and' | '$or'; parts: Condition[] }
  | { op: '$in' | '$nin'; key: string; values: FilterValue[] }
  | { op: Bound; key: string; limit: number | string };

const BOUNDS = { $lt: '<', $lte: '<=', $gt: '>', $gte: '>=' } as const;

export function isFilterValue(value: unknown): value is FilterValue {
  if (typeof value === 'number') return !Number.isNaN(value);
  return typeof value === 'string' || typeof value === 'boolean' || value === null;
}

/** Also true of an object of another realm, but not of an array, a Date or a Map. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function checkedValue(name: string, value: unknown): FilterValue {
  if (isFilterValue(value)) return value;
  const wanted = 'a string, a number, a boolean or null (a filter function can test anything else)';
  throw badArgument('ERR_INVALID_ARG_TYPE', name, wanted, value);
}

function unknownOperator(name: string, known: string): Error {
  return codedError('ERR_INVALID_ARG_VALUE', `${name} is an unknown operator; use ${known}`);
}

function parseOperator(key: string, op: string, operand: unknown, name: string): Condition {
  switch (op) {
    case '$eq':
    case '$ne':
      return { op: op === '$eq' ? '$in' : '$nin', key, values: [checkedValue(name, operand)] };
    case '$in':
    case '$nin': {
      const check = (value: unknown, i: number): FilterValue =>
        checkedValue(`${name}[${i}]`, value);
      return { op, key, values: Array.from(checkedList(name, operand), check) };
    }
    case '$lt':
    case '$lte':
    case '$gt':
    case '$gte': {
      const limit = checkedValue(name, operand);
      if (typeof limit === 'number' || typeof limit === 'string') {
        return { op: BOUNDS[op], key, limit };
      }
      throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a number or a string', limit);
    }
    default:
      throw unknownOperator(name, '$eq, $ne, $gt, $gte, $lt, $lte, $in or $nin');
  }
}

function parseKey(key: string, value: unknown, name: string): Condition[] {
  if (key === '$and' || key === '$or') {
    const parse = (part: unknown, i: number): Condition => parseFilter(part, `${name}[${i}]`);
    return [{ op: key, parts: Array.from(checkedList(name, value), parse) }];
  }
  if (key.startsWith('$')) throw unknownOperator(name, '$and, $or or a key of the metadata');
  const operators = isPlainObject(value) ? Object.entries(value) : [];
  if (operators.length === 0) return [parseOperator(key, '$eq', value, name)];
  return operators.map(([op, operand]) => parseOperator(key, op, operand, `${name}.${op}`));
}

export function parseFilter(filter: unknown, name: string): Condition {
  if (!isPlainObject(filter)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a plain object of conditions', filter);
  }
  const parts = Object.keys(filter).flatMap((key) => parseKey(key, filter[key], `${name}.${key}`));
  return { op: '$and', parts };
}

/** The same for equal conditions. */
export function signatureOf(condition: Condition): string {
  // JSON would write the infinities as null.
  return JSON.stringify(condition, (_, value: unknown) =>
    typeof value === 'number' ? [String(value)] : value,
  );
}
