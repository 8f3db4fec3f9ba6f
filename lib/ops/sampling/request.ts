// The options of one draw, and how the addon takes them.
import { types } from 'node:util';

import { badArgument } from '../../common/errors.js';

/**
 * `'transformers'`: temperature, top-k, top-p, min-p. `'vllm'`: temperature, min-p, top-k, top-p.
 * `'llama.cpp'`: top-k, top-p, min-p, temperature.
 */
export type FilterOrder = 'transformers' | 'vllm' | 'llama.cpp';

/** What decides a draw. In `sample`, the type parameters add the forms with one value a row. */
export interface RequestOptions<Numbers = never, Seeds = never, Biases = never> {
  /** The default is 1. Zero is greedy, with ties to the lower id. */
  temperature?: number | Numbers | undefined;
  /** Keeps exactly this many tokens. The default, 0, keeps all. */
  topK?: number | Numbers | undefined;
  /** Keeps the shortest best-first prefix whose mass reaches this. The default is 1. */
  topP?: number | Numbers | undefined;
  /** Keeps tokens with at least this share of the best one's probability. The default is 0. */
  minP?: number | Numbers | undefined;
  /** The default is `'transformers'`. */
  order?: FilterOrder | undefined;
  /** Top-p measures against what earlier filters `'kept'` (the default), or the `'full'` row. */
  topPMass?: 'kept' | 'full' | undefined;
  /** From token to added logit. */
  bias?: ReadonlyMap<number, number> | Biases | undefined;
  /** An integer, taken modulo 2^64. The default is random. A single one gives row r seed + r. */
  seed?: number | bigint | Seeds | undefined;
  /** A uint32 that picks one draw of a seed. The default is 0. */
  step?: number | Numbers | undefined;
}

/** Each token, and then its added logit. */
export function biasPairs(bias: unknown, name = 'bias'): number[] {
  if (bias === undefined) return [];
  const wanted = 'a Map from token to number';
  if (!types.isMap(bias)) throw badArgument('ERR_INVALID_ARG_TYPE', name, wanted, bias);
  const pairs: number[] = [];
  for (const [token, added] of bias) {
    if (typeof token !== 'number' || typeof added !== 'number') {
      throw badArgument('ERR_INVALID_ARG_TYPE', name, wanted, new Map([[token, added]]));
    }
    pairs.push(token, added);
  }
  return pairs;
}
