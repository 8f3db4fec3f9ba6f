import { DeviceArray } from '../../runtime/array.js';
import { isList, numbersOf, uint64sOf } from '../../common/lists.js';
import type { ResidentOptions } from '../call.js';
import { knownOptions } from '../../common/options.js';
import {
  DRAW_OPTIONS,
  DrawCall,
  type DeviceDraw,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type ReportOptions,
  type ResidentDraw,
} from './draw.js';
import { biasPairs, REQUEST_OPTIONS, ROW_OPTIONS, type RequestOptions } from './request.js';

type Integers = 'int32' | 'uint32' | 'int64' | 'uint64';

/**
 * Options of {@link sample}. Each numeric one may be an array with one value a row. As a `DeviceArray`,
 * it is read at each launch of a recorded graph.
 */
export interface SampleOptions
  extends
    DrawOptions,
    ReportOptions,
    RequestOptions<
      ArrayLike<number> | DeviceArray<'float32' | 'float64' | Integers>,
      ArrayLike<number | bigint> | DeviceArray<Integers>,
      readonly (ReadonlyMap<number, number> | undefined)[]
    > {}

const OPTIONS = [...REQUEST_OPTIONS, 'logprobs', 'topLogprobs', ...DRAW_OPTIONS] as const;

/** The pairs of all rows, and with a bias for each row, where each row's end. */
function biasForAddon(bias: unknown): [Float64Array?, Float64Array?] {
  if (bias === undefined) return [];
  if (!Array.isArray(bias)) return [Float64Array.from(biasPairs(bias))];
  const rows = Array.from(bias, (own, row) => biasPairs(own, `bias[${row}]`));
  let end = 0;
  return [Float64Array.from(rows.flat()), Float64Array.from(rows, ({ length }) => (end += length))];
}

/**
 * Draws one token from each row of logits. The draw depends on the row's logits, options, seed and step
 * and on nothing else: not the batch, the row's position or the backend.
 */
export function sample<Out extends ResidentDraw = DeviceDraw>(
  logits: DeviceLogits,
  options?: SampleOptions & ResidentOptions<Out>,
): NoInfer<Out>;
export function sample<Out extends Draw = Draw>(
  logits: HostLogits,
  options?: SampleOptions & HostDrawOptions<Out>,
): NoInfer<Out>;
export function sample(logits: HostLogits | DeviceLogits, options?: unknown): unknown {
  const given = knownOptions(options, OPTIONS);
  const { order, topPMass, bias, logprobs, topLogprobs } = given;
  const call = new DrawCall(logits, given, logprobs, topLogprobs);
  let arrayBits = 0;
  const own = ROW_OPTIONS.map((name, bit) => {
    const value = given[name];
    if (typeof value !== 'object' || !(value instanceof DeviceArray || isList(value))) return value;
    arrayBits |= 1 << bit;
    if (value instanceof DeviceArray) return call.array(value, name);
    return name === 'seed' ? uint64sOf(value, name) : numbersOf(value, name);
  });
  const [pairs, ends] = biasForAddon(bias);
  own.push(order, topPMass, pairs, ends, logprobs, topLogprobs, arrayBits);
  return call.run('sample', own);
}
