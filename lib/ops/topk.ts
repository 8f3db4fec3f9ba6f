import type { DType, HostArray, Like } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { DeviceResult, Operation } from './operation.js';
import type {
  AnyArray,
  AxisOptions,
  HostOptions,
  MaskOptions,
  NanOrder,
  Positions,
  ResidentOptions,
  SegmentOptions,
} from './options.js';

/** Options of {@link topk}. */
export interface TopkOptions extends AxisOptions, SegmentOptions, MaskOptions {
  /** Whether to take the greatest elements, or the least. The default is true. */
  largest?: boolean | undefined;
  /**
   * Whether the best comes first. The default is true. False gives the same set, in an order that
   * repeats on one device.
   */
  sorted?: boolean | undefined;
  /** Where NaN goes. By default it is the greatest value. */
  nan?: NanOrder | undefined;
  /** Only this many leading elements of each row count. */
  width?: number | undefined;
  /**
   * A count for each row: only that many of its leading elements count. As a `DeviceArray`, it lets
   * a recorded graph follow a growing context.
   */
  lengths?: Positions | undefined;
}

/** The result of {@link topk}: k elements for each row. */
export interface Topk<Values, Indices> {
  /** The chosen elements. */
  readonly values: Values;
  /** Each one's position in its row, or −1 where the row had too few. */
  readonly indices: Indices;
}

/** The result of {@link topk} on a device. */
export class DeviceTopk<D extends DType = DType> extends DeviceResult {
  /** The chosen elements. */
  declare readonly values: DeviceArray<D>;
  /** Each one's position in its row, or −1 where the row had too few. */
  declare readonly indices: DeviceArray<'int32'>;
}

const TOPK = new Operation('topk', { positional: ['x', 'k'], Result: DeviceTopk });

/**
 * The k greatest elements of each row, exactly. Ties go to the lower index, so the indices are the
 * first k of `argsort(x, { descending: true })`. A row in which fewer than k count is filled up with
 * index −1 and the worst value.
 */
export function topk<
  D extends DType,
  Out extends Topk<DeviceArray<D>, DeviceArray<'int32'>> = DeviceTopk<D>,
>(x: DeviceArray<D>, k: number, options?: TopkOptions & ResidentOptions<Out>): NoInfer<Out>;
export function topk<
  T extends HostArray,
  Out extends Topk<HostArray, Int32Array> = Topk<Like<T>, Int32Array<ArrayBuffer>>,
>(x: T, k: number, options?: TopkOptions & HostOptions<T, Out>): NoInfer<Out>;
export function topk(x: AnyArray, k: number, options?: unknown): unknown {
  return TOPK.run([x, k], options);
}
