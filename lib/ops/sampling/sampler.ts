import { DeviceArray } from '../../runtime/array.js';
import { deviceFrom } from '../../runtime/device-option.js';
import type { Device } from '../../runtime/device.js';
import { isHostArray } from '../../common/dtype.js';
import { codedError } from '../../common/errors.js';
import { numbersOf } from '../../common/lists.js';
import type { DeviceRequest } from '../../runtime/open.js';
import type { Positions, ResidentOptions } from '../call.js';
import { knownOptions } from '../../common/options.js';
import { Resource } from '../../runtime/resource.js';
import {
  DRAW_OPTIONS,
  DrawCall,
  type DeviceDraw,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type ReportOptions,
  type ResidentDraw,
} from './draw.js';
import { biasPairs, REQUEST_OPTIONS, ROW_OPTIONS, type RequestOptions } from './request.js';

/** Options of {@link createSampler}. */
export interface SamplerOptions extends ReportOptions {
  /** A device or its id. The default is `openDevice()`. On the CPU, it also takes typed arrays. */
  device?: Device | DeviceRequest | undefined;
  /** The number of tokens. */
  vocab: number;
  /** How many requests it can serve at once, up to 2^20. */
  slots: number;
}

/** One request of a {@link Sampler}. */
export interface SlotOptions extends RequestOptions {
  /** Tokens that only the repetition penalty counts. */
  prompt?: ArrayLike<number | bigint> | undefined;
  /** Tokens drawn so far. The request resumes after them. */
  output?: ArrayLike<number | bigint> | undefined;
  /** Divides the positive logit of each prompt or output token, and multiplies any other. Default 1. */
  repetitionPenalty?: number | undefined;
  /** Subtracted once for each time that a token was output. Default 0. */
  frequencyPenalty?: number | undefined;
  /** Subtracted once from each token that was output. Default 0. */
  presencePenalty?: number | undefined;
}

/** Options of `sampler.next`. */
export interface NextOptions extends DrawOptions {
  /** Each row's slot, or −1 to skip the row. The default gives row r slot r. */
  slots?: Positions | undefined;
}

export const PENALTIES = ['repetitionPenalty', 'frequencyPenalty', 'presencePenalty'] as const;
const SLOT_OPTIONS = [...REQUEST_OPTIONS, 'prompt', 'output', ...PENALTIES] as const;
const NEXT_OPTIONS = ['slots', ...DRAW_OPTIONS] as const;

/** Serves a continuous batch, with each request's options, step and token counts on the device. */
export class Sampler extends Resource {
  readonly device: Device;
  readonly vocab: number;
  readonly slots: number;
  readonly #report: Record<keyof ReportOptions, unknown>;
  readonly #nativeId: number;

  /** @internal */
  constructor(options: unknown) {
    super();
    const names = ['device', 'vocab', 'slots', 'logprobs', 'topLogprobs'] as const;
    const { device = 'auto', vocab, slots, logprobs, topLogprobs } = knownOptions(options, names);
    this.device = deviceFrom(device, 'device');
    this.#nativeId = this.device.addon.createSampler(
      this.device.index,
      vocab,
      slots,
      logprobs,
      topLogprobs,
    );
    this.vocab = vocab as number;
    this.slots = slots as number;
    this.#report = { logprobs, topLogprobs };
    this.device.owned.samplers.watch(this, this.#nativeId);
  }

  /** Starts a request in a slot, which keeps nothing of the last. A recorded `next` follows it. */
  set(slot: number, options?: SlotOptions): void {
    const given = knownOptions(options, SLOT_OPTIONS);
    this.device.addon.setSlot(
      this.#nativeId,
      slot,
      ...ROW_OPTIONS.map((name) => given[name]),
      given.order,
      given.topPMass,
      Float64Array.from(biasPairs(given.bias)),
      numbersOf(given.prompt, 'prompt'),
      numbersOf(given.output, 'output'),
      ...PENALTIES.map((name) => given[name]),
    );
  }

  /** Draws for each row, and advances its slot. A row with no request gives token −1. */
  next<Out extends ResidentDraw = DeviceDraw>(
    logits: DeviceLogits,
    options?: NextOptions & ResidentOptions<Out>,
  ): NoInfer<Out>;
  next<Out extends Draw = Draw>(
    logits: HostLogits,
    options?: NextOptions & HostDrawOptions<Out>,
  ): NoInfer<Out>;
  next(logits: HostLogits | DeviceLogits, options?: unknown): unknown {
    const given = knownOptions(options, NEXT_OPTIONS);
    const call = new DrawCall(logits, given, this.#report.logprobs, this.#report.topLogprobs);
    const { id } = this.device;
    const place = logits instanceof DeviceArray ? logits.device.id : 'cpu';
    if (place !== id) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `logits are ${isHostArray(logits) ? 'a typed array' : `on ${place}`}, but the sampler is on ${id}; upload them there`,
      );
    }
    return call.run('next', [this.#nativeId, call.positions(given.slots, 'slots')]);
  }

  /** Ends the request in a slot. */
  release(slot: number): void {
    this.device.addon.releaseSlot(this.#nativeId, slot);
  }

  /** Draws that are queued or recorded still run. */
  dispose(): void {
    this.device.owned.samplers.release(this, this.#nativeId);
  }
}

/** A {@link Sampler} whose slots are all free. */
export function createSampler(options: SamplerOptions): Sampler {
  return new Sampler(options);
}
