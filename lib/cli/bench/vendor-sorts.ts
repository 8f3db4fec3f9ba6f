// The vendor's bare sorts, as peers on a GPU.
import type { DType } from '../../common/dtype.js';
import { vendorSort, type VendorSortOptions } from '../../ops/baselines.js';
import type { Tensor } from '../../verify/inputs.js';
import type { TensorData } from '../../verify/patterns.js';
import type { Case } from './report.js';
import type { Setup } from './setup.js';

/** The segmented sorts give a row to one block, so wider rows would take seconds. */
const WIDEST_SEGMENT = 2 ** 20;

/** The vendor gets keys in its own format: unsigned integers in the order of the values. */
function unsignedKeys(
  data: TensorData,
  dtype: DType,
): Uint8Array | Uint16Array | Uint32Array | BigUint64Array {
  const bytes = data.BYTES_PER_ELEMENT;
  const words = new ({ 1: Uint8Array, 2: Uint16Array }[bytes] ?? Uint32Array)(data.slice().buffer);
  const perKey = bytes / words.BYTES_PER_ELEMENT;
  const sign = 1 << (8 * words.BYTES_PER_ELEMENT - 1);
  const [isFloat, isSigned] = [dtype.includes('float'), !dtype.startsWith('u')];
  for (let top = perKey - 1; isSigned && top < words.length; top += perKey) {
    const negativeFloat = isFloat && (words[top]! & sign) !== 0;
    if (negativeFloat && perKey === 2) words[top - 1] = ~words[top - 1]!;
    words[top]! ^= negativeFloat ? -1 : sign;
  }
  return perKey === 2 ? new BigUint64Array(words.buffer) : words;
}

/** One plain radix sort orders all the rows when each key has its row above it. */
function withRows(keys: ArrayLike<number>, width: number, keyBits: number): BigUint64Array {
  const words = new Uint32Array(2 * keys.length);
  for (let row = 0, i = 0; i < keys.length; row++) {
    const [low, high] = [(row * 2 ** keyBits) | 0, row >>> (32 - keyBits)];
    for (const end = i + width; i < end; i++) {
      words[2 * i] = low | keys[i]!;
      words[2 * i + 1] = high;
    }
  }
  return new BigUint64Array(words.buffer);
}

/** Times each of the vendor's pair sorts that can do the job. */
export function timeVendorSorts(
  { device, runs }: Setup,
  { rows, width }: Case,
  x: Tensor,
  offsets?: Int32Array,
): Record<string, number> {
  const [{ data }, shape] = [x, [rows, width]];
  if (device.backend === 'cpu' || x.length >= 2 ** 31) return {};
  const bits = 8 * data.BYTES_PER_ELEMENT;
  const keys = unsignedKeys(data, x.dtype);
  const columns = new Int32Array(x.length);
  for (let i = 0; i < width; i++) columns[i] = i;
  for (let done = width; done < x.length; done *= 2) columns.copyWithin(done, 0, done);
  using payload = device.upload(columns, { shape });
  using sortedPayload = device.alloc('int32', shape);

  const timeCall = (
    call: VendorSortOptions['call'],
    hostKeys: typeof keys,
    keyBits: number,
  ): number => {
    using input = device.upload(hostKeys, { shape });
    using output = device.alloc(input.dtype, shape);
    const out = { keys: output, values: sortedPayload };
    const work = (): void => vendorSort(input, payload, { call, keyBits, offsets, out });
    return device.time(work, { runs, cold: true }).medianUs;
  };

  const times: Record<string, number> = {};
  if (rows === 1 && !offsets) times.radix = timeCall('radix', keys, bits);
  if (rows > 1 && !offsets && !(keys instanceof BigUint64Array)) {
    times.radix = timeCall('radix', withRows(keys, width, bits), bits + Math.ceil(Math.log2(rows)));
  }
  if (offsets || width <= WIDEST_SEGMENT) {
    times.segmentedRadix = timeCall('segmentedRadix', keys, bits);
    if (bits === 32) times.segmentedMerge = timeCall('segmentedMerge', keys, bits);
  }
  return times;
}
