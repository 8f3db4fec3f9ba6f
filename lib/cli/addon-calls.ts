// The addon's calls for the doctor and the benchmark, which are no part of the public API.

import { cpuAddon } from '../runtime/addon.js';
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

/** How many threads the CPU backend uses. */
export function cpuThreads(): number {
  return cpuAddon().threads();
}
