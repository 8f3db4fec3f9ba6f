import { types } from 'node:util';

import { totalOf } from '../common/totals.js';
import type { Shape } from '../runtime/array.js';
import { fromAddon, isHostArray, type HostArray, type Like } from '../common/dtype.js';
import { dtypeOfClass, elementsOf, arrayLike, type Elements } from '../common/elements.js';
import { badArgument } from '../common/errors.js';
import type { HostOptions } from '../ops/options.js';
import { topk, type Topk, type TopkOptions } from '../ops/index.js';
import { checkedCount, knownOptions } from '../common/options.js';
import { cpuAddon } from '../runtime/addon.js';
import { dtypeOfInput } from './options.js';

/** The top-k of one slice of a larger array. */
export interface TopkPart<Values extends HostArray = HostArray> {
  /** The slice's best elements. */
  readonly values: Values;
  /** Their positions in the slice, or −1 where it had too few. */
  readonly indices:
    Int32Array | Uint32Array | BigInt64Array | BigUint64Array | Float64Array | readonly number[];
  /** Where the slice begins in the whole array. */
  readonly start: number;
}

/** Options of {@link mergeTopk}. Give `largest` and `nan` as the parts were made with. */
export interface MergeTopkOptions<T extends HostArray, Out>
  extends Pick<TopkOptions, 'largest' | 'nan'>, HostOptions<T, Out> {
  /** The shape of every part, whose rows are then merged one by one. The default is one flat row. */
  shape?: Shape | undefined;
}

interface Part {
  values: Elements;
  indices: HostArray;
  start: number;
}

function readPart(part: unknown, name: string): Part {
  if (typeof part !== 'object' || part === null) {
    throw badArgument('ERR_INVALID_ARG_TYPE', name, '{ values, indices, start }', part);
  }
  const given = part as TopkPart;
  const values = elementsOf(given.values, `${name}.values`);
  const start = checkedCount(`${name}.start`, given.start);
  const local: unknown = given.indices;
  if (!isHostArray(local) && !Array.isArray(local)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', `${name}.indices`, 'an array of numbers', local);
  }
  if (local.length !== values.length) {
    const wanted = `${values.length}, as for its values`;
    throw badArgument('ERR_INVALID_ARG_VALUE', `${name}.indices.length`, wanted, local.length);
  }
  // The addon checks the range.
  if (isHostArray(local)) return { values, indices: local, start };
  const notNumber = local.findIndex((index) => typeof index !== 'number');
  if (notNumber < 0) return { values, indices: new Float64Array(local), start };
  throw badArgument(
    'ERR_INVALID_ARG_TYPE',
    `each of ${name}.indices`,
    'a number',
    local[notNumber],
  );
}

function readParts(parts: readonly TopkPart[]): Part[] {
  if (!Array.isArray(parts) || parts.length === 0) {
    const code = Array.isArray(parts) ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE';
    throw badArgument(code, 'parts', 'an array of at least one { values, indices, start }', parts);
  }
  return Array.from(parts as readonly TopkPart[], (part, i) => {
    const read = readPart(part, `parts[${i}]`);
    const dtype = dtypeOfClass((parts[0] as TopkPart).values);
    if (dtypeOfClass(part.values) === dtype) return read;
    const wanted = `${dtype}, like parts[0].values`;
    throw badArgument('ERR_INVALID_ARG_VALUE', `parts[${i}].values`, wanted, part.values);
  });
}

function readOut(out: unknown, like: HostArray, length: number): Topk<Elements, Float64Array> {
  const { values, indices } = (out ?? {}) as Partial<Topk<unknown, unknown>>;
  const dtype = dtypeOfClass(like);
  if (!isHostArray(values) || dtypeOfClass(values) !== dtype || values.length !== length) {
    throw badArgument('ERR_INVALID_ARG_VALUE', 'out.values', `${length} of ${dtype}`, values);
  }
  if (!types.isFloat64Array(indices) || indices.length !== length) {
    throw badArgument('ERR_INVALID_ARG_VALUE', 'out.indices', `${length} of float64`, indices);
  }
  return { values: elementsOf(values, 'out.values'), indices };
}

/**
 * Merges the top-k of each slice of an array into exactly what `topk` of the whole gives, ties
 * included, in whatever order the parts come. Each part must hold the best k of its slice, or all
 * of a shorter one. Index −1 ranks last and stays −1.
 *
 * A result is itself a part, with `start: 0`.
 */
export function mergeTopk<
  T extends HostArray,
  Out extends Topk<HostArray, Float64Array> = Topk<Like<T>, Float64Array<ArrayBuffer>>,
>(parts: readonly TopkPart<T>[], k: number, options?: MergeTopkOptions<T, Out>): NoInfer<Out>;
export function mergeTopk(parts: readonly TopkPart[], k: number, options?: unknown): unknown {
  const given = knownOptions(options, ['largest', 'nan', 'shape', 'dtype', 'out']);
  const { largest, nan, shape, out } = given;
  const read = readParts(parts);
  const like = parts[0]!.values;
  const dtype = dtypeOfInput(like, given.dtype);
  const order = { largest, nan, dtype } as TopkOptions;
  // An empty top-k checks the options, and that the shape fits.
  for (const { values } of read) topk(values, 0, { ...order, shape: shape as Shape });

  const axes = (shape as Shape | undefined) ?? [];
  const rows = axes.slice(0, -1).reduce((product, size) => product * size, 1);
  const width = totalOf(read, ({ values }) => axes.at(-1) ?? values.length);
  checkedCount('k', k, width, 'what the parts hold together');
  const target = out === undefined ? undefined : readOut(out, like, rows * k);

  // `out` may be one of the parts, and a refused call must leave it as it was.
  const values = arrayLike(read[0]!.values, rows * k);
  const indices = arrayLike(new Float64Array(), rows * k) as Float64Array;
  cpuAddon().mergeTopk(read, dtype, largest !== false, nan === 'last', rows, values, indices);
  target?.values.set(values);
  target?.indices.set(indices);
  return out ?? { values: fromAddon(values, like), indices };
}
