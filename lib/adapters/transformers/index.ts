/**
 * Makes transformers.js draw its tokens through hipsort, without importing that package. It is
 * imported from `hipsort/transformers`.
 *
 * @module transformers
 */
import { codedError } from '../../common/errors.js';
import { Generation } from './generation.js';
import { GenerationSettings, type LogitsTensor, type SamplingOptions } from './options.js';

export type { LogitsTensor, RowOptions, SamplingOptions } from './options.js';

/** Options for `generate()` or a text-generation pipeline. */
export interface GenerationOptions {
  /** Makes transformers.js take the token that hipsort has drawn. */
  do_sample: false;
  /** Turns off the library's own penalty where hipsort applies one. */
  repetition_penalty?: number;
  /** The processor that draws the tokens. */
  logits_processor: (<T extends LogitsTensor>(inputIds: bigint[][], logits: T) => T)[];
}

/**
 * Options that make transformers.js draw through hipsort, on the CPU. They serve any number of
 * generations, also at the same time.
 *
 * ```ts
 * await generator(chat, { max_new_tokens: 256, ...sampling({ topP: 0.9, seed: 7 }) });
 * ```
 */
export function sampling(options?: SamplingOptions): GenerationOptions {
  const settings = new GenerationSettings(options);
  // A call of generate() passes one array at every step, and never says that it has ended. So that
  // array names the call, and its sampler is collected with it.
  const calls = new WeakMap<bigint[][], Generation | 'taken over'>();
  let latest: bigint[][] = [];

  function generationOf(inputIds: bigint[][], vocab: number): Generation {
    // A call whose prompt is the whole of the latest one's result carries that one on.
    const key = calls.has(inputIds) ? inputIds : latest;
    const known = calls.get(key);
    if (known === 'taken over') {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        "another generation took this one's tokens as its prompt, and carried it on; give each its own sampling()",
      );
    }
    const continues = known?.continuesWith(inputIds);
    const generation = continues ? known! : new Generation(inputIds, vocab, settings);
    if (continues) calls.set(key, 'taken over');
    calls.set(inputIds, generation);
    latest = inputIds;
    return generation;
  }

  const draw = <T extends LogitsTensor>(inputIds: bigint[][], logits: T): T => {
    const data = logits.data as Float32Array | Uint16Array;
    generationOf(inputIds, logits.dims.at(-1)!).draw(inputIds, data);
    return logits;
  };
  return {
    do_sample: false,
    // The model's own default would apply on top of ours.
    ...(settings.penalizesRepetition && { repetition_penalty: 1 }),
    logits_processor: [draw],
  };
}
