import { types } from 'node:util';

import { codedError } from '../../common/errors.js';
import { createSampler, type Sampler } from '../../sampling/sampler.js';
import type { GenerationSettings } from './options.js';

const FLOAT16_INFINITY = 0x7c00;

/** One call of `generate()`. */
export class Generation {
  readonly #settings: GenerationSettings;
  readonly #sampler: Sampler;
  /** Each row's tokens, with those drawn. */
  readonly #expected: bigint[][];

  constructor(prompts: bigint[][], vocab: number, settings: GenerationSettings) {
    const requests = settings.requestsFor(prompts, vocab);
    this.#settings = settings;
    this.#expected = prompts.map((prompt) => [...prompt]);
    this.#sampler = createSampler({
      device: 'cpu',
      vocab,
      slots: prompts.length,
      logprobs: requests.some((request) => request.logprobs),
      topLogprobs: requests.reduce((most, request) => Math.max(most, request.topLogprobs!), 0),
    });
    requests.forEach((request, row) => this.#sampler.set(row, request));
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
  draw(inputIds: bigint[][], logits: Float32Array | Uint16Array): void {
    const { slots, vocab } = this.#sampler;
    const areBits = types.isUint16Array(logits);
    const mask = this.#settings.mask?.(inputIds, vocab);
    const dtype = areBits ? 'float16' : undefined;
    const draw = this.#sampler.next(logits, { shape: [slots, vocab], dtype, mask });
    const empty = draw.tokens.indexOf(-1);
    if (empty >= 0) {
      throw codedError(
        'ERR_OUT_OF_RANGE',
        `row ${empty} of the logits has only NaN and -Infinity${mask ? ' where the mask allows' : ''}, so no token can be drawn`,
      );
    }
    // transformers.js 3 compares float16 bits as integers, among which -Infinity is the greater.
    logits.fill(areBits ? 0 : -Infinity);
    draw.tokens.forEach((token, row) => {
      logits[row * vocab + token] = areBits ? FLOAT16_INFINITY : Infinity;
      this.#expected[row]!.push(BigInt(token));
    });
    this.#settings.onDraw?.(draw, inputIds);
  }
}
