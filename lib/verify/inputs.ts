// Arguments that are described once, and then made for a device or for the host.
import type { DType, HostArray } from '../common/dtype.js';
import { dtypeOfClass } from '../common/elements.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';
import { comparable, generate, type TensorData, type Pattern } from './patterns.js';

/** Where a call runs: on `DeviceArray`s if it is `resident`, and otherwise on typed arrays. */
export interface Placement {
  device: Device;
  resident: boolean;
}

/** Stands for an argument, or a part of one, that depends on the place. */
export abstract class Input {
  /** If the result is disposable, it is disposed of with the call. */
  abstract make(place: Placement): unknown;

  /** Frees what only the references need, which would slow garbage collection in a timed call. */
  dropReferenceData(): void {}
}

/** Stands for the device, in an option such as `devices`. */
export const DEVICE: Input = new (class extends Input {
  make = ({ device }: Placement): Device => device;
})();

/** The states of an element. */
export const [VALID, NULL, PADDING] = [0, 1, 2];

/** A flat mask of the elements whose state is below `limit`. */
function maskBelow(states: Uint8Array, limit: number): Uint32Array {
  const mask = new Uint32Array(Math.ceil(states.length / 32));
  for (let i = 0; i < states.length; i++) mask[i >>> 5]! |= Number(states[i]! < limit) << (i & 31);
  return mask;
}

/** An array with its shape and dtype. A bare typed array among the arguments stays on the host. */
export class Tensor extends Input {
  readonly data: TensorData;
  #values: TensorData | undefined;

  constructor(
    data: HostArray,
    readonly shape: Shape = [data.length],
    readonly dtype: DType = dtypeOfClass(data),
    /** Only a `DeviceArray` can have them. Without them, every element counts. */
    readonly states?: Uint8Array,
  ) {
    super();
    this.data = data as TensorData;
  }

  /** The elements, with the half types decoded. */
  get values(): TensorData {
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

  stateAt(position: number): number {
    return this.states?.[position] ?? VALID;
  }

  isValid(position: number): boolean {
    return this.stateAt(position) === VALID;
  }

  with(states: Uint8Array | undefined): Tensor {
    return new Tensor(this.data, this.shape, this.dtype, states);
  }

  flat(): Tensor {
    return new Tensor(this.data, [this.length], this.dtype, this.states);
  }

  make({ device, resident }: Placement): unknown {
    if (!resident) return this.data;
    const array = device.upload(this.data, { shape: this.shape, dtype: this.dtype });
    const maskOf = (state: number): DeviceArray | undefined =>
      this.states?.includes(state) ? device.upload(maskBelow(this.states, state)) : undefined;
    using valid = maskOf(NULL);
    using present = maskOf(PADDING);
    if (this.states) device.addon.setValidity(array.nativeId, valid?.nativeId, present?.nativeId);
    return array;
  }
}

/** A result's arrays by their paths, such as `top.tokens`. A lone array is `result`. */
export type Answer = Record<string, Tensor>;

export function lengthOf(shape: Shape): number {
  return shape.reduce((a, b) => a * b, 1);
}

/** Fresh data, for a benchmark's further arrays. */
export function fresh(pattern: Pattern, dtype: DType, shape: Shape): Tensor {
  const width = shape.at(-1)!;
  return new Tensor(generate(pattern, dtype, lengthOf(shape) / width, width), shape, dtype);
}
