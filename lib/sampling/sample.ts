import type { DeviceArray } from '../runtime/array.js';
import { Operation } from '../ops/operation.js';
import type { ResidentOptions } from '../ops/options.js';
import { ROW_BIAS_KINDS, type RowBiases } from './bias.js';
import {
  DeviceDraw,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type ResidentDraw,
} from './draw.js';
import { NULLABLE, REQUEST_KINDS, type RequestOptions } from './request.js';

type Integers = 'int32' | 'uint32' | 'int64' | 'uint64';

/**
 * Options of {@link sample}. Each numeric one may be an array with one value a row. As a `DeviceArray`,
 * it is read at each launch of a recorded graph.
 */
export interface SampleOptions
  extends
    DrawOptions,
    RequestOptions<
      ArrayLike<number> | DeviceArray<'float32' | 'float64' | Integers>,
      ArrayLike<number | bigint> | DeviceArray<Integers>,
      RowBiases
    > {}

const SAMPLE = new Operation('sample', {
  nullable: NULLABLE,
  positional: ['logits'],
  Result: DeviceDraw,
  kinds: { ...REQUEST_KINDS, ...ROW_BIAS_KINDS },
});

/**
 * Draws one token from each row of logits. The draw depends on the row's logits, options, seed and step
 * and on nothing else: not the batch, the row's position or the backend. Of logits with the shape
 * `[rows, positions, vocab]`, it reads each row's last position.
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
