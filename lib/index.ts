export type { MemoryUse } from './addon.js';
export { DeviceArray, type Shape } from './array.js';
export {
  backendStatus,
  listDevices,
  type BackendName,
  type BackendStatus,
  type DeviceInfo,
} from './backends.js';
export { Device, type BorrowOptions, type UploadOptions } from './device.js';
export type {
  DType,
  DTypeOf,
  HalfDType,
  HostArray,
  HostArrayOf,
  Like,
  TypedArrays,
} from './dtype.js';
export { HipsortError, type ErrorCode, type HipsortErrorCode } from './errors.js';
export { Graph } from './graph.js';
export { fromHalfBits, toHalfBits } from './half.js';
export type { HostBuffer } from './host-buffer.js';
export * from './large/index.js';
export { openDevice, type DeviceRequest } from './open.js';
export * from './ops/index.js';
export * from './sampling/index.js';
export { Stream } from './stream.js';
export { setThreads } from './threads.js';
export type { TimeOptions, Timing } from './timing.js';
export type { WaitOptions } from './wait.js';
