import { DeviceArray } from '../runtime/array.js';
import { deviceFrom } from '../runtime/device-option.js';
import type { Device } from '../runtime/device.js';
import { isHostArray } from '../common/dtype.js';
import { codedError } from '../common/errors.js';
import type { DeviceRequest } from '../runtime/open.js';
import { Operation } from '../ops/operation.js';
import type { Positions, ResidentOptions } from '../ops/options.js';
import { OPTIONAL } from '../ops/parameters.js';
import { knownOptions } from '../common/options.js';
import { DeviceResource } from '../runtime/device-core.js';
import { biasPairs, ROW_BIAS_KINDS, type Bias, type RowBiases } from './bias.js';
import {
  DeviceDraw,
  DeviceVerification,
  tokenIds,
  type DeviceLogits,
  type Draw,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type LogprobOptions,
  type ResidentDraw,
  type ResidentVerification,
  type TokenIds,
  type Verification,
} from './draw.js';
import { NULLABLE, REQUEST_KINDS, type DryOptions, type RequestOptions } from './request.js';

/** Options of {@link createSampler}. */
export interface SamplerOptions extends LogprobOptions {
  /** A device or its id. The default is `openDevice()`. On the CPU, it also takes typed arrays. */
  device?: Device | DeviceRequest | undefined;
  /** The number of tokens. */
  vocab: number;
  /** How many requests it can serve at once, up to 2^20. */
  slots: number;
}

/** One request of a {@link Sampler}. */
export interface SlotOptions extends RequestOptions {
  /** Tokens that the repetition penalty and DRY count. Negative ids are placeholders. */
  prompt?: ArrayLike<number | bigint> | null | undefined;
  /** Tokens drawn so far. The request resumes after them. */
  output?: ArrayLike<number | bigint> | null | undefined;
  /** Divides the positive logit of each prompt or output token, and multiplies any other. Default 1. */
  repetitionPenalty?: number | null | undefined;
  /** Subtracted once for each time that a token was output. Default 0. */
  frequencyPenalty?: number | null | undefined;
  /** Subtracted once from each token that was output. Default 0. */
  presencePenalty?: number | null | undefined;
  /** The penalties count only this many last tokens of prompt and output. The default, −1, is all. */
  penaltyWindow?: number | null | undefined;
  /** The frequency and presence penalties count the prompt too, as llama-server's do. Default false. */
  penalizePrompt?: boolean | null | undefined;
  /** Penalises tokens that would extend a repeated sequence. It is off by default. */
  dry?: DryOptions | null | undefined;
}

/** Options of `sampler.verify`. Its mask has a row for each position. */
export interface VerifyOptions extends DrawOptions {
  /** Each row's slot, or −1 to skip the row. The default gives row r slot r. */
  slots?: Positions | undefined;
}

/** Options of `sampler.next`. */
export interface NextOptions extends VerifyOptions {
  /**
   * Numbers to add to some logits in this step alone, after the slot's own bias. Give one bias for
   * all rows, or an array with one for each.
   */
  bias?: Bias | RowBiases | null | undefined;
}

export const SET_SLOT = new Operation('setSlot', {
  nullable: NULLABLE,
  positional: ['sampler', 'slot'],
  kinds: { ...REQUEST_KINDS, bias: (bias) => Float64Array.from(biasPairs(bias)) },
});
const RELEASE_SLOT = new Operation('releaseSlot', { positional: ['sampler', 'slot'] });
const NEXT = new Operation('next', {
  positional: ['logits', 'sampler'],
  Result: DeviceDraw,
  kinds: { ...ROW_BIAS_KINDS, slots: OPTIONAL.integers! },
});
const VERIFY = new Operation('verify', {
  positional: ['logits', 'sampler', 'drafts'],
  Result: DeviceVerification,
  kinds: { tokenIds, slots: OPTIONAL.integers! },
});

/** Serves a continuous batch, with each request's options, step and token counts on the device. */
export class Sampler extends DeviceResource {
  /** The number of tokens in the vocabulary. */
  readonly vocab: number;
  /** How many requests it can serve at once. */
  readonly slots: number;

  /** @internal */
  constructor(options: unknown) {
    const names = ['device', 'vocab', 'slots', 'logprobs', 'topLogprobs'] as const;
    const { device = 'auto', vocab, slots, logprobs, topLogprobs } = knownOptions(options, names);
    const owner = deviceFrom(device, 'device');
    const id = owner.addon.createSampler(owner.index, vocab, slots, logprobs, topLogprobs);
    super(owner, id, 'releaseSampler');
    this.vocab = vocab as number;
    this.slots = slots as number;
  }

  /**
   * Starts a request in a slot, replacing whatever was there. A recorded `next` uses the new
   * request from its next launch on.
   */
  set(slot: number, options?: SlotOptions): void {
    SET_SLOT.run([this.nativeId, slot], options, this.device);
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
    this.#requireOwnDevice(logits);
    return NEXT.run([logits, this.nativeId], options);
  }

  /**
   * Speculative decoding. `logits` is `[rows, n + 1, vocab]`, and `drafts` is `[rows, n]`, where −1 ends
   * a shorter draft. Each row gets the tokens that calls of `next` would draw, up to and with the first
   * that differs from its draft. Its slot advances by that many.
   */
  verify<Out extends ResidentVerification = DeviceVerification>(
    logits: DeviceLogits,
    drafts: TokenIds,
    options?: VerifyOptions & ResidentOptions<Out>,
  ): NoInfer<Out>;
  verify<Out extends Verification = Verification>(
    logits: HostLogits,
    drafts: TokenIds,
    options?: VerifyOptions & HostDrawOptions<Out>,
  ): NoInfer<Out>;
  verify(logits: HostLogits | DeviceLogits, drafts: TokenIds, options?: unknown): unknown {
    this.#requireOwnDevice(logits);
    return VERIFY.run([logits, this.nativeId, drafts], options);
  }

  /** Ends the request in a slot. */
  release(slot: number): void {
    RELEASE_SLOT.run([this.nativeId, slot], undefined, this.device);
  }

  #requireOwnDevice(logits: unknown): void {
    const { id } = this.device;
    const place =
      logits instanceof DeviceArray ? logits.device.id : isHostArray(logits) ? 'cpu' : id;
    if (place !== id) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `logits are ${isHostArray(logits) ? 'a typed array' : `on ${place}`}, but the sampler is on ${id}; upload them there`,
      );
    }
  }
}

/** A {@link Sampler} whose slots are all free. */
export function createSampler(options: SamplerOptions): Sampler {
  return new Sampler(options);
}
