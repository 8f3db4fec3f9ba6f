import { existsSync } from 'node:fs';

/** The files that each vendor's kernel driver makes once it has found a GPU. */
const DRIVER_FILES = { hip: '/dev/kfd', cuda: '/dev/nvidiactl' };

/** Whether the machine has a GPU of this backend's vendor. It starts no runtime. */
export function hasGpuHardware(backend: keyof typeof DRIVER_FILES): boolean {
  return existsSync(DRIVER_FILES[backend]);
}
