export { DeviceDraw, type Draw, type DrawOptions, type ReportOptions } from './draw.js';
export type { FilterOrder, RequestOptions } from './request.js';
export { sample, type SampleOptions } from './sample.js';
export {
  createSampler,
  Sampler,
  type NextOptions,
  type SamplerOptions,
  type SlotOptions,
} from './sampler.js';
