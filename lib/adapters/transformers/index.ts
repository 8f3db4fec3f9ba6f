// Makes transformers.js draw through our sampler. It imports nothing from that package.
import { codedError } from '../../common/errors.js';
import { knownOptions } from '../../common/options.js';
import {
  createSampler,
  SET_SLOT,
  type Sampler,
  type SlotOptions,
} from '../../ops/sampling/sampler.js';

/** Options of {@link sampling}. Row r of a batch has seed + r. */
export type SamplingOptions = Omit<SlotOptions, 'prompt' | 'output'>;

/** What transformers.js passes to a logits processor: float32, in the shape `[batch, vocab]`. */
export interface LogitsTensor {
  readonly data: unknown;
  readonly dims: readonly number[];
}

/** Options for `generate()` or a text-generation pipeline. */
export interface GenerationOptions {
  do_sample: false;
  repetition_penalty?: number;
  logits_processor: (<T extends LogitsTensor>(inputIds: bigint[][], logits: T) => T)[];
}

/** One call of `generate()`. */
class Generation {
  readonly #sampler: Sampler;
  /** Each row's tokens, with those drawn. */
  readonly #expected: bigint[][];

  constructor(prompts: bigint[][], vocab: number, options: SamplingOptions) {
    this.#sampler = createSampler({ device: 'cpu', vocab, slots: prompts.length });
    this.#expected = prompts.map((prompt) => [...prompt]);
    prompts.forEach((prompt, row) => {
      const seed =
        options.seed === undefined || options.seed === null
          ? undefined
          : BigInt(options.seed) + BigInt(row);
      // A prompt may hold placeholders, such as an image's, that have no logit.
      const known = prompt.filter((token) => token >= 0 && token < vocab);
      this.#sampler.set(row, { ...options, seed, prompt: known });
    });
  }

  continuesWith(inputIds: bigint[][]): boolean {
    const same = (row: bigint[], expected: bigint[]): boolean =>
      row.length === expected.length && row.every((token, i) => token === expected[i]);
    return (
      inputIds.length === this.#expected.length &&
      inputIds.every((row, i) => same(row, this.#expected[i]!))
    );
  }

  /** Leaves the greedy choice no token but the drawn one. */
  draw(logits: Float32Array): void {
    const { slots, vocab } = this.#sampler;
    const { tokens } = this.#sampler.next(logits, { shape: [slots, vocab] });
    if (tokens.includes(-1)) {
      const row = tokens.indexOf(-1);
      throw codedError(
        'ERR_OUT_OF_RANGE',
        `row ${row} of the logits has only NaN and -Infinity, so no token can be drawn`,
      );
    }
    logits.fill(-Infinity);
    tokens.forEach((token, row) => {
      logits[row * vocab + token] = Infinity;
      this.#expected[row]!.push(BigInt(token));
    });
  }

  end(): void {
    this.#sampler.dispose();
  }
}

/**
 * Options that make transformers.js draw through hipsort, on the CPU. They serve one generation at a
 * time, and start again for the next.
 *
 * ```ts
 * await generator(chat, { max_new_tokens: 256, ...sampling({ topP: 0.9, seed: 7 }) });
 * ```
 */
export function sampling(options?: SamplingOptions): GenerationOptions {
  const request = {
    ...knownOptions(
      options,
      SET_SLOT.options.filter((name) => name !== 'prompt' && name !== 'output'),
    ),
  } as SamplingOptions;
  // Refuses bad options now, rather than after the model has run.
  using trial = createSampler({ device: 'cpu', vocab: 1, slots: 1 });
  trial.set(0, { ...request, bias: undefined });

  let generation: Generation | undefined;
  const draw = <T extends LogitsTensor>(inputIds: bigint[][], logits: T): T => {
    if (!generation?.continuesWith(inputIds)) {
      generation?.end();
      generation = undefined;
      generation = new Generation(inputIds, logits.dims.at(-1)!, request);
    }
    generation.draw(logits.data as Float32Array);
    return logits;
  };
  return {
    do_sample: false,
    // The model's own default would apply on top of ours.
    ...(request.repetitionPenalty !== undefined && { repetition_penalty: 1 }),
    logits_processor: [draw],
  };
}
