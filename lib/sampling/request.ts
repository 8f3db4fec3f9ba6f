// The options of one draw.
import type { Bias } from './bias.js';

/**
 * `'transformers'`: temperature, top-k, top-p, min-p. `'vllm'`: temperature, min-p, top-k, top-p.
 * `'llama.cpp'`: top-k, top-p, min-p, temperature.
 */
export type FilterOrder = 'transformers' | 'vllm' | 'llama.cpp';

/**
 * What decides a draw. `null` means an option's default. In `sample`, the type parameters add the
 * forms with one value a row.
 */
export interface RequestOptions<Numbers = never, Seeds = never, Biases = never> {
  /** The default is 1. Zero is greedy, with ties to the lower id. */
  temperature?: number | Numbers | null | undefined;
  /** Keeps exactly this many tokens. The default, 0, keeps all, and so does −1. */
  topK?: number | Numbers | null | undefined;
  /** Keeps the shortest best-first prefix whose mass reaches this. The default is 1. */
  topP?: number | Numbers | null | undefined;
  /** Keeps tokens with at least this share of the best one's probability. The default is 0. */
  minP?: number | Numbers | null | undefined;
  /** The default is `'transformers'`. */
  order?: FilterOrder | null | undefined;
  /** Top-p measures against what earlier filters `'kept'` (the default), or the `'full'` row. */
  topPMass?: 'kept' | 'full' | null | undefined;
  /** From token to added logit. */
  bias?: Bias | Biases | null | undefined;
  /** An integer, taken modulo 2^64. The default is random. A single one gives row r seed + r. */
  seed?: number | bigint | Seeds | null | undefined;
  /** A uint32 that picks one draw of a seed. The default is 0. */
  step?: number | Numbers | null | undefined;
  /** Gives the drawn token's logprob. In a sampler, the default and the limit are its own. */
  logprobs?: boolean | null | undefined;
  /** Gives the logprobs of this many best tokens. In a sampler, likewise. */
  topLogprobs?: number | null | undefined;
  /** Of the `'raw'` logits (the default), or of the `'processed'` distribution that is drawn from. */
  logprobsOf?: 'raw' | 'processed' | null | undefined;
}

// prettier-ignore
/** JSON has no `undefined`, so a request's `null` stands for it. */
export const NULLABLE = new Set([
  'temperature', 'topK', 'topP', 'minP', 'order', 'topPMass', 'bias', 'seed', 'step', 'logprobs',
  'topLogprobs', 'logprobsOf', 'prompt', 'output', 'repetitionPenalty', 'frequencyPenalty',
  'presencePenalty', 'penaltyWindow',
]);
