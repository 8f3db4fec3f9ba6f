// All of the server's sampling.
import { createSampler, type Draw, type Sampler, type SlotOptions } from 'hipsort';

import type { Model } from './model.js';
import { MOST_LOGPROBS } from './request.js';

export class Engine {
  readonly model: Model;
  readonly sampler: Sampler;
  readonly freeSlots: number[];

  constructor(model: Model, slots: number) {
    const report = { logprobs: true, topLogprobs: Math.min(MOST_LOGPROBS, model.vocab) };
    this.model = model;
    // The logits arrive on the host, so the CPU draws from them where they lie.
    this.sampler = createSampler({ device: 'cpu', vocab: model.vocab, slots, ...report });
    this.freeSlots = Array.from({ length: slots }, (_, slot) => slot);
  }

  /** Draws a token whenever it is asked for one. It holds a free slot until its loop is left. */
  async *generate(prompt: number[], options: SlotOptions): AsyncGenerator<Draw> {
    const slot = this.freeSlots.pop()!;
    try {
      this.sampler.set(slot, { ...options, prompt });
      const append = this.model.start();
      for (let tokens = prompt; ;) {
        const { data, dims, type } = await append(tokens);
        const draw = this.sampler.next(data, { shape: dims, dtype: type, slots: [slot] });
        if (draw.tokens[0] === -1) throw new Error('The model gave no logit to draw from');
        yield draw;
        tokens = [...draw.tokens];
      }
    } finally {
      this.sampler.release(slot);
      this.freeSlots.push(slot);
    }
  }
}
