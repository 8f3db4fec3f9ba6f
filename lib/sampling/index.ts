/**
 * Token sampling, imported from `hipsort`.
 *
 * @module sampling
 */
export type { Bias } from './bias.js';
export {
  DeviceDraw,
  DeviceVerification,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type LogprobOptions,
  type TokenIds,
  type Verification,
} from './draw.js';
export type {
  DryOptions,
  FilterOrder,
  FilterStage,
  RequestOptions,
  XtcOptions,
} from './request.js';
export { sample, type SampleOptions } from './sample.js';
export {
  createSampler,
  Sampler,
  type NextOptions,
  type SamplerOptions,
  type SlotOptions,
  type VerifyOptions,
} from './sampler.js';
export { tokenLogprobs, type TokenLogprobsOptions } from './token-logprobs.js';
