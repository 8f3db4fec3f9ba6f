export type { MemoryUse } from './addon.js';
export { DeviceArray, type Shape } from './array.js';
export {
  backendStatus,
  listDevices,
  type BackendName,
  type BackendStatus,
  type DeviceInfo,
} from './backends.js';
export { Device, type UploadOptions } from './device.js';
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
export { fromHalfBits, toHalfBits } from './half.js';
export type { HostBuffer } from './host-buffer.js';
export { openDevice, type DeviceRequest } from './open.js';
export type { HostOptions, NanOrder, ResidentOptions } from './ops/call.js';
export { gather } from './ops/gather.js';
export {
  argsort,
  sort,
  sortPairs,
  type DevicePairs,
  type Pairs,
  type SortOptions,
} from './ops/sort.js';
export { topk, type DeviceTopk, type Topk, type TopkOptions } from './ops/topk.js';
export { Stream } from './stream.js';
export { setThreads } from './threads.js';
export type { TimeOptions, Timing } from './timing.js';
export type { WaitOptions } from './wait.js';
