import { cpuAddon } from './addon.js';

/**
 * Sets how many threads CPU operations may use, for the whole process. The default is
 * `HIPSORT_THREADS`, else the cores available.
 */
export function setThreads(n: number): void {
  cpuAddon().setThreads(n);
}
