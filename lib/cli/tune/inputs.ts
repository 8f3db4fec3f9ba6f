// The shapes and arrays of the jobs that measure the crossovers.
import type { DType } from '../../common/dtype.js';
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import { Resource } from '../../runtime/resource.js';
import { generate, type Pattern } from '../../verify/patterns.js';

export type Shape = [rows: number, width: number];

/** Whole numbers between two bounds, each `step` times the one before. None is a power of two. */
export function ladder(from: number, to: number, step = Math.SQRT2): number[] {
  const length = Math.ceil(Math.log(to / from / 1.1) / Math.log(step));
  return Array.from({ length }, (_, i) => Math.round(1.1 * from * step ** i));
}

/** Owns all the arrays that it gives. Those of one pattern and dtype share their memory. */
export class Inputs extends Resource {
  readonly #device: Device;
  readonly #elements: number;
  readonly #pools = new Map<string, DeviceArray>();
  readonly #owned: DeviceArray[] = [];

  /** No array has more than `elements`. */
  constructor(device: Device, elements: number) {
    super();
    this.#device = device;
    this.#elements = elements;
  }

  /** Each number of rows with each width, where that fits. */
  grid(rowCounts: readonly number[], widths: readonly number[]): Shape[] {
    return widths
      .flatMap((width) => rowCounts.map((rows): Shape => [rows, width]))
      .filter(([rows, width]) => rows > 0 && rows * width <= this.#elements);
  }

  /** For each width, as many rows as make each of these numbers of elements, or as fit. */
  filling(loads: readonly number[], widths: readonly number[]): Shape[] {
    const fitting = new Set(loads.map((load) => Math.min(load, this.#elements)));
    return [...fitting].flatMap((load) =>
      widths.flatMap((width) => this.grid([Math.floor(load / width)], [width])),
    );
  }

  array<D extends DType = 'float32'>(
    shape: number[],
    pattern: Pattern = 'normal',
    dtype = 'float32' as D,
  ): DeviceArray<D> {
    const key = `${pattern} ${dtype}`;
    if (!this.#pools.has(key)) {
      const data = generate(pattern, dtype, 1, this.#elements);
      this.#pools.set(key, this.own(this.#device.upload(data, { dtype })));
    }
    const length = shape.reduce((product, size) => product * size);
    using flat = this.#pools.get(key)!.slice(0, length);
    return this.own(flat.reshape(shape) as DeviceArray<D>);
  }

  /** Segments in place of rows. Their lengths are spread evenly from nothing to twice the width. */
  segments([rows, width]: Shape): { x: DeviceArray; offsets: DeviceArray<'int32'> } {
    const offsets = Int32Array.from(
      { length: rows + 1 },
      (_, i) => (i + (i < rows ? (i * i * Math.SQRT2) % 1 : 0)) * width,
    );
    return { x: this.array([rows * width]), offsets: this.own(this.#device.upload(offsets)) };
  }

  own<T extends DeviceArray>(array: T): T {
    this.#owned.push(array);
    return array;
  }

  dispose(): void {
    for (const array of this.#owned) array.dispose();
  }
}
