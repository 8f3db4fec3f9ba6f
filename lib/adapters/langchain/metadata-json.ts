// Metadata as JSON that reads back the same. A value that JSON lacks becomes an object of one tag.
import { types } from 'node:util';

import { badArgument } from '../../common/errors.js';
import type { Entry } from './encode.js';
import { isPlainObject } from './filter.js';

const TAGS = new Map<string, (text: string) => unknown>([
  ['$date', (text) => new Date(text)],
  ['$bigint', BigInt],
  ['$number', Number],
]);

/** The value that a tagged object stands for. Any other value gives undefined. */
function untagged(value: unknown): unknown {
  const [entry, ...others] = isPlainObject(value) ? Object.entries(value) : [];
  return entry && others.length === 0 ? TAGS.get(entry[0])?.(String(entry[1])) : undefined;
}

export function metadataToJson({ id, metadata }: Entry): string {
  return JSON.stringify(metadata, function (this: Record<string, unknown>, key: string) {
    // The replacer's second argument has already been through `toJSON`.
    const value = this[key];
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number') return Number.isFinite(value) ? value : { $number: `${value}` };
    if (typeof value === 'bigint') return { $bigint: `${value}` };
    if (types.isDate(value)) return { $date: value.toJSON() ?? 'invalid' };
    if (Array.isArray(value) || (value === undefined && !Array.isArray(this))) return value;
    if (isPlainObject(value) && !Object.keys(value).some((name) => TAGS.has(name))) return value;
    throw badArgument(
      'ERR_INVALID_ARG_VALUE',
      `to be saved, '${key}' in the metadata of the document '${id}'`,
      `a Date, a bigint, or JSON without the keys ${[...TAGS.keys()].join(', ')}`,
      value,
    );
  });
}

export function metadataFromJson(json: string): unknown {
  // A reviver is slow, and few documents need it.
  if (!json.includes('"$')) return JSON.parse(json);
  return JSON.parse(json, (_, value: unknown) => untagged(value) ?? value);
}
