import { DeviceArray } from '../runtime/array.js';
import type { DType, HostArray, Like } from '../common/dtype.js';
import { knownOptions } from '../common/options.js';
import { Resource } from '../runtime/resource.js';
import {
  Call,
  COMMON_OPTIONS,
  type AnyArray,
  type HostOptions,
  type NanOrder,
  type Positions,
  type ResidentOptions,
  type SegmentOptions,
} from './call.js';

/** Options of {@link topk}. */
export interface TopkOptions extends SegmentOptions {
  /** The default, true, takes the greatest elements. */
  largest?: boolean | undefined;
  /** The default, true, puts the best first. False gives the same set in a repeatable order. */
  sorted?: boolean | undefined;
  nan?: NanOrder | undefined;
  /** Only this many leading elements of each row count. */
  width?: number | undefined;
  /**
   * One a row: only that many leading elements count. A row shorter than k is filled up with index
   * −1 and the worst value. As a `DeviceArray`, it lets a recorded graph follow a growing context.
   */
  lengths?: Positions | undefined;
}

/** k elements a row, and their positions in that row. */
export interface Topk<Values, Indices> {
  readonly values: Values;
  readonly indices: Indices;
}

/** The result of {@link topk} on a device. */
export class DeviceTopk<D extends DType = DType> extends Resource {
  readonly values: DeviceArray<D>;
  readonly indices: DeviceArray<'int32'>;

  /** @internal */
  constructor(values: DeviceArray<D>, indices: DeviceArray<'int32'>) {
    super();
    this.values = values;
    this.indices = indices;
  }

  dispose(): void {
    this.values.dispose();
    this.indices.dispose();
  }
}

const OPTIONS = [
  'largest',
  'sorted',
  'nan',
  'width',
  'lengths',
  'offsets',
  ...COMMON_OPTIONS,
] as const;

/**
 * The k greatest elements of each row, exactly. Ties go to the lower index, so the indices are the
 * first k of `argsort(x, { descending: true })`.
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
  const given = knownOptions(options, OPTIONS);
  const { out, width, largest, nan, sorted, lengths, offsets } = given;
  const call = new Call(x, 'x', given);
  const outValues = call.outMember(out, 'values');
  const outIndices = call.outMember(out, 'indices');
  // prettier-ignore
  const made = call.addon.topk(
    call.x, call.shape, call.dtype, call.stream, outValues, outIndices, k, width, largest, nan, sorted,
    call.positions(lengths, 'lengths'), call.positions(offsets, 'offsets'),
  ) as [unknown, unknown];
  if (out !== undefined) return out;
  if (offsets !== undefined && x instanceof DeviceArray) {
    return new DeviceTopk(
      DeviceArray.adopt(x.device, made[0] as number),
      DeviceArray.adopt(x.device, made[1] as number),
    );
  }
  const values = call.values(made[0], x, x, k);
  const indices = call.indices(made[1], x, k);
  return values instanceof DeviceArray
    ? new DeviceTopk(values, indices as DeviceArray<'int32'>)
    : { values, indices };
}
