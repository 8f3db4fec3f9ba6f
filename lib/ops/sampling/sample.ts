import type { DeviceArray } from '../../runtime/array.js';
import { Operation } from '../operation.js';
import type { ResidentOptions } from '../options.js';
import {
  DeviceDraw,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type ReportOptions,
  type ResidentDraw,
} from './draw.js';
import { biasPairs, type RequestOptions } from './request.js';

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

function rowBiasEnds(bias: unknown): Float64Array | undefined {
  if (!Array.isArray(bias)) return undefined;
  let end = 0;
  return Float64Array.from(
    bias,
    (own?: ReadonlyMap<number, number>) => (end += 2 * (own?.size ?? 0)),
  );
}

function rowBiases(bias: unknown): Float64Array {
  if (!Array.isArray(bias)) return Float64Array.from(biasPairs(bias));
  return Float64Array.from(Array.from(bias, (own, row) => biasPairs(own, `bias[${row}]`)).flat());
}

const SAMPLE = new Operation('sample', {
  positional: ['logits'],
  Result: DeviceDraw,
  kinds: { rowBiases, rowBiasEnds },
});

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
  return SAMPLE.run([logits], options);
}
