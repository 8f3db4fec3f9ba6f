// Logit biases, and how the addon takes them.
import { types } from 'node:util';

import { badArgument } from '../common/errors.js';

/**
 * Maps token ids to the numbers to add to their logits: a `Map`, or a plain object as JSON gives
 * it.
 */
export type Bias = ReadonlyMap<number, number> | Readonly<Record<number | string, number>>;

/** A bias for each row. */
export type RowBiases = readonly (Bias | null | undefined)[];

const WANTED = 'a Map or a plain object from token to number';

/** Of any realm, or with no prototype. */
function isPlain(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function entriesOf(bias: unknown, name: string): Iterable<readonly [unknown, unknown]> {
  if (bias === undefined || bias === null) return [];
  if (types.isMap(bias)) return bias;
  if (!isPlain(bias)) throw badArgument('ERR_INVALID_ARG_TYPE', name, WANTED, bias);
  // Only a number's own spelling counts, so that no two keys name one token.
  return Object.entries(bias).map(([key, added]) => [
    String(Number(key)) === key ? Number(key) : key,
    added,
  ]);
}

/** Each token, and then its added logit. */
export function biasPairs(bias: unknown, name = 'bias'): number[] {
  const pairs: number[] = [];
  for (const [token, added] of entriesOf(bias, name)) {
    if (typeof token !== 'number' || typeof added !== 'number') {
      throw badArgument('ERR_INVALID_ARG_TYPE', name, WANTED, new Map([[token, added]]));
    }
    pairs.push(token, added);
  }
  return pairs;
}

function rowBiases(bias: unknown): Float64Array {
  if (!Array.isArray(bias)) return Float64Array.from(biasPairs(bias));
  return Float64Array.from(Array.from(bias, (own, row) => biasPairs(own, `bias[${row}]`)).flat());
}

function rowBiasEnds(bias: unknown): Float64Array | undefined {
  if (!Array.isArray(bias)) return undefined;
  let end = 0;
  return Float64Array.from(
    bias,
    (own?: object | null) =>
      (end += 2 * (types.isMap(own) ? own.size : Object.keys(own ?? {}).length)),
  );
}

/** The kinds of parameter of a bias that serves all rows, or of one for each. */
export const ROW_BIAS_KINDS = { rowBiases, rowBiasEnds };
