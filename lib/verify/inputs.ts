// Arguments that are described once, and then made for a device or for the host.
import type { DType, HostArray } from '../common/dtype.js';
import { dtypeOfClass } from '../common/elements.js';
import type { Shape } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';
import { CLASSES, comparable, convert, generate, type Data, type Pattern } from './patterns.js';

/** Where a call runs: on `DeviceArray`s if it is `resident`, and otherwise on typed arrays. */
export interface Place {
  device: Device;
  resident: boolean;
}

/** Stands for an argument, or a part of one, that depends on the place. */
export abstract class Input {
  /** If the result is disposable, it is disposed of with the call. */
  abstract make(place: Place): unknown;

  /** Lets go of what only the references need, which would slow each collection in a timed call. */
  lighten(): void {}
}

/** Stands for the device, in an option such as `devices`. */
export const DEVICE: Input = new (class extends Input {
  make = ({ device }: Place): Device => device;
})();

/** An array with its shape and dtype. A bare typed array among the arguments stays on the host. */
export class Tensor extends Input {
  readonly data: Data;
  #values: Data | undefined;

  constructor(
    data: HostArray,
    readonly shape: Shape = [data.length],
    readonly dtype: DType = dtypeOfClass(data),
  ) {
    super();
    this.data = data as Data;
  }

  /** The elements, with the half types decoded. */
  get values(): Data {
    return (this.#values ??= comparable(this.data, this.dtype));
  }

  get length(): number {
    return this.data.length;
  }

  get width(): number {
    return this.shape.at(-1) ?? 1;
  }

  get rows(): number {
    return lengthOf(this.shape.slice(0, -1));
  }

  flat(): Tensor {
    return new Tensor(this.data, [this.length], this.dtype);
  }

  make({ device, resident }: Place): unknown {
    return resident
      ? device.upload(this.data, { shape: this.shape, dtype: this.dtype })
      : this.data;
  }
}

function lengthOf(shape: Shape): number {
  return shape.reduce((a, b) => a * b, 1);
}

/** Kernels are compiled for four key widths. */
export const KEY_TYPES = ['int8', 'bfloat16', 'float32', 'int64'] as const;

function fixedWords(count: number, seed: number): Int32Array<ArrayBuffer> {
  const words = new Int32Array(count);
  for (let i = 0, word = count + seed; i < count; i++) {
    words[i] = word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d) + i;
  }
  return words;
}

/** Fixed arbitrary bits, NaNs among them, with the first quarter repeated at the end for ties. */
export function fixedBits(dtype: DType, shape: Shape, seed = 0): Tensor {
  const [Class, length] = [CLASSES[dtype], lengthOf(shape)];
  const { buffer } = fixedWords(Math.ceil((length * Class.BYTES_PER_ELEMENT) / 4), seed);
  const data = new Class(buffer, 0, length).copyWithin(length - (length >> 2), 0);
  return new Tensor(data, shape, dtype);
}

/** Fixed integers from 0 to `limit` − 1. The float types get them times `scale`. */
export function fixedNumbers(dtype: DType, shape: Shape, limit: number, scale = 1): Tensor {
  const words = fixedWords(lengthOf(shape), limit);
  const [values, factor] = [new Float64Array(words.length), dtype.includes('float') ? scale : 1];
  for (let i = 0; i < words.length; i++) values[i] = ((words[i]! >>> 7) % limit) * factor;
  return new Tensor(convert(values, dtype), shape, dtype);
}

/** Fresh data, for a benchmark's further arrays. */
export function fresh(pattern: Pattern, dtype: DType, shape: Shape): Tensor {
  const width = shape.at(-1)!;
  return new Tensor(generate(pattern, dtype, lengthOf(shape) / width, width), shape, dtype);
}

/** A mask in which about half of each row's bits are set, and some behind its width. */
export function fixedMask(rows: number, width: number): Tensor {
  const words = Math.ceil(width / 32);
  return fixedBits('uint32', rows === 1 ? [words] : [rows, words], width);
}

/** The option that cuts a flat copy of `x` where its rows end. */
export function evenSegments({ rows, width }: Tensor): { offsets: Tensor } {
  return { offsets: new Tensor(Int32Array.from({ length: rows + 1 }, (_, row) => row * width)) };
}

/** Six floats, for examples. */
export function sixFloats(): Tensor {
  return new Tensor(Float32Array.of(3, 1, 2, 6, 5, 4));
}

/** Cuts 20,001 elements into an empty, a short and two long segments, and leaves both ends out. */
export const SEGMENTS = { length: 20_001, offsets: [3, 3, 9, 15_000, 20_000] };
