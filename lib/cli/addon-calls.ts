// The addon's calls for the doctor and the benchmark, which are no part of the public API.
import { availableParallelism } from 'node:os';

import type { HostArray } from '../common/dtype.js';
import { cpuAddon } from '../runtime/addon.js';
import { DeviceArray } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';

/** Queues `work` with a GPU algorithm forced, or with the planner's choice if none is named. */
export function withAlgorithm<T>(device: Device, algorithm: string | undefined, work: () => T): T {
  device.addon.forceAlgorithm(device.index, algorithm ?? '');
  try {
    return work();
  } finally {
    device.addon.forceAlgorithm(device.index, '');
  }
}

/** A call that reads `x` once, where it lives: the floor of any operation on it. */
export function readerOf(x: DeviceArray | HostArray): Disposable & { run: () => void } {
  if (!(x instanceof DeviceArray)) {
    const [{ readOnce }, sink] = [cpuAddon(), new Uint32Array(1)];
    return {
      run: () => void readOnce(x, undefined, undefined, undefined, sink, undefined),
      [Symbol.dispose]() {},
    };
  }
  const sink = x.device.alloc('uint32', [1]);
  const { readOnce } = x.device.addon;
  return {
    run: () => void readOnce(x.nativeId, undefined, undefined, undefined, sink.nativeId, undefined),
    [Symbol.dispose]: () => sink.dispose(),
  };
}

type Pairs = Record<'keys' | 'values', DeviceArray>;

/** One of the vendor's bare pair sorts, of the low `keyBits` of unsigned keys. */
export function vendorSort(
  call: string,
  from: Pairs,
  to: Pairs,
  keyBits: number,
  offsets?: Int32Array,
): void {
  // prettier-ignore
  from.keys.device.addon.vendorSort(
    from.keys.nativeId, undefined, undefined, undefined, to.keys.nativeId, to.values.nativeId,
    from.values.nativeId, call, keyBits, offsets,
  );
}

/** How many threads the CPU backend uses until `setThreads` is called. */
export function cpuThreads(): number {
  return Number(process.env.HIPSORT_THREADS) || availableParallelism();
}
