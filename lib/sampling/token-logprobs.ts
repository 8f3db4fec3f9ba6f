import type { DeviceArray } from '../runtime/array.js';
import { Operation } from '../ops/operation.js';
import type { ResidentOptions } from '../ops/options.js';
import {
  tokenIds,
  type DeviceLogits,
  type DrawOptions,
  type HostDrawOptions,
  type HostLogits,
  type TokenIds,
} from './draw.js';

/** Options of {@link tokenLogprobs}. */
export type TokenLogprobsOptions = Pick<DrawOptions, 'width'>;

const TOKEN_LOGPROBS = new Operation('tokenLogprobs', {
  positional: ['logits', 'tokens'],
  kinds: { tokenIds },
});

/**
 * The log-softmax of one given token in each row of raw logits, which scores a prompt. Every axis but
 * the last counts rows. Token −1 gives NaN.
 */
export function tokenLogprobs(
  logits: DeviceLogits,
  tokens: TokenIds,
  options?: TokenLogprobsOptions & ResidentOptions<DeviceArray<'float32'>>,
): DeviceArray<'float32'>;
export function tokenLogprobs(
  logits: HostLogits,
  tokens: TokenIds,
  options?: TokenLogprobsOptions & HostDrawOptions<Float32Array>,
): Float32Array;
export function tokenLogprobs(
  logits: HostLogits | DeviceLogits,
  tokens: TokenIds,
  options?: unknown,
): unknown {
  return TOKEN_LOGPROBS.run([logits, tokens], options);
}
