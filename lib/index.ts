/**
 * Devices, their arrays, dtypes and errors, imported from `hipsort`.
 *
 * @module devices
 */
export type { MemoryUse } from './runtime/addon.js';
export { DeviceArray, type Shape } from './runtime/array.js';
export {
  backendStatus,
  listDevices,
  type BackendName,
  type BackendStatus,
  type DeviceInfo,
} from './runtime/backends.js';
export { Device, type BorrowOptions, type UploadOptions } from './runtime/device.js';
export type {
  DType,
  DTypeOf,
  HalfDType,
  HostArray,
  HostArrayOf,
  Like,
  TypedArrays,
} from './common/dtype.js';
export {
  FileSortError,
  HipsortError,
  type ErrorCode,
  type FileSortErrorCode,
  type HipsortErrorCode,
} from './common/errors.js';
export { Graph } from './runtime/graph.js';
export { fromHalfBits, toHalfBits } from './common/half.js';
export type { HostBuffer } from './runtime/host-buffer.js';
export * from './out-of-core/index.js';
export { openDevice, type DeviceRequest } from './runtime/open.js';
export * from './ops/index.js';
export * from './sampling/index.js';
export { Stream } from './runtime/stream.js';
export { setThreads } from './runtime/threads.js';
export type { TimeOptions, Timing } from './runtime/timing.js';
export type { WaitOptions } from './runtime/wait.js';
