import { types } from 'node:util';

import type { Shape } from '../runtime/array.js';
import {
  dtypeForAddon,
  fromAddon,
  isHostArray,
  type HostArray,
  type Like,
} from '../common/dtype.js';
import { dtypeOfClass, elementsOf, arrayLike, type Elements } from '../common/elements.js';
import { badArgument, codedError } from '../common/errors.js';
import type { HostOptions } from '../ops/options.js';
import { argsort, gather, topk, type Topk, type TopkOptions } from '../ops/index.js';
import { checkedCount, knownOptions } from '../common/options.js';

/** The top-k of one stretch of a larger array. */
export interface TopkPart<Values extends HostArray = HostArray> {
  readonly values: Values;
  /** Positions in the stretch, or −1 for a filler. */
  readonly indices: Int32Array | Uint32Array | Float64Array | readonly number[];
  /** Where the stretch begins in the whole. */
  readonly start: number;
}

/** Options of {@link mergeTopk}. Give `largest` and `nan` as the parts were made with. */
export interface MergeTopkOptions<T extends HostArray, Out>
  extends Pick<TopkOptions, 'largest' | 'nan'>, HostOptions<T, Out> {
  /** The shape of every part, whose rows are then merged one by one. The default is one flat row. */
  shape?: Shape | undefined;
}

interface Candidates {
  values: Elements;
  /** Positions in the whole. */
  indices: Float64Array;
}

function readPart(part: unknown, name: string): Candidates {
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
  const [each, most] = [`each of ${name}.indices but −1`, Number.MAX_SAFE_INTEGER - start];
  const indices = new Float64Array(local.length).map((_, i) =>
    local[i] === -1 ? -1 : start + checkedCount(each, local[i], most, 'safe to add to start'),
  );
  return { values, indices };
}

function readParts(parts: readonly TopkPart[]): Candidates[] {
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

function newCandidates(like: Elements, length: number): Candidates {
  return { values: arrayLike(like, length), indices: new Float64Array(length) };
}

/** One row of every part, in the order of the whole. Fillers come first. */
function rowInOrder(parts: Candidates[], row: number, rows: number, width: number): Candidates {
  const all = newCandidates(parts[0]!.values, width);
  let at = 0;
  for (const { values, indices } of parts) {
    const count = values.length / rows;
    all.values.set(values.subarray(row * count, (row + 1) * count), at);
    all.indices.set(indices.subarray(row * count, (row + 1) * count), at);
    at += count;
  }
  const order = argsort(all.indices);
  const indices = gather(all.indices, order);
  const repeated = indices.find((index, i) => index >= 0 && index === indices[i + 1]);
  if (repeated !== undefined) {
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `parts hold position ${repeated} twice; give each part once, with the start of its own stretch`,
    );
  }
  return { values: gather(all.values, order) as Elements, indices };
}

function readOut(out: unknown, like: HostArray, length: number): Candidates {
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
 * Merges the top-k of each stretch of an array into the top-k of the whole: exactly what `topk` of the
 * whole gives, ties included, in whatever order the parts come. Each part must hold the best k of its
 * stretch, or all of a shorter one. Index −1 ranks last and stays −1.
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
  const order = { largest, nan, dtype: dtypeForAddon(like, given.dtype) } as TopkOptions;
  // An empty top-k checks the options, and that the shape fits.
  for (const { values } of read) topk(values, 0, { ...order, shape: shape as Shape });

  const axes = (shape as Shape | undefined) ?? [];
  const rows = axes.slice(0, -1).reduce((product, size) => product * size, 1);
  const width = read.reduce((sum, { values }) => sum + (axes.at(-1) ?? values.length), 0);
  checkedCount('k', k, width, 'what the parts hold together');
  const target = out === undefined ? undefined : readOut(out, like, rows * k);

  const merged = newCandidates(read[0]!.values, rows * k);
  for (let row = 0; row < rows && k > 0; row++) {
    const { values, indices } = rowInOrder(read, row, rows, width);
    const place = (start: number, end: number, at: number, count: number): void => {
      const best = topk(values.subarray(start, end), count, order);
      merged.values.set(best.values, row * k + at);
      merged.indices.set(gather(indices.subarray(start, end), best.indices), row * k + at);
    };
    const fillers = indices.lastIndexOf(-1) + 1;
    const found = Math.min(k, width - fillers);
    place(fillers, width, 0, found);
    place(0, fillers, found, k - found);
  }
  target?.values.set(merged.values);
  target?.indices.set(merged.indices);
  return out ?? { values: fromAddon(merged.values, like), indices: merged.indices };
}
