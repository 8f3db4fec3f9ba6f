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

/** Queues `work` with some crossovers moved: 0 picks the kernel that takes over, and Infinity the other. */
export function withCrossovers<T>(device: Device, moved: Record<string, number>, work: () => T): T {
  const before = device.addon.crossovers(device.index);
  device.addon.setCrossovers(device.index, { ...before, ...moved });
  try {
    return work();
  } finally {
    device.addon.setCrossovers(device.index, before);
  }
}

/** How many threads the CPU backend uses. */
export function cpuThreads(): number {
  return cpuAddon().threads();
}
