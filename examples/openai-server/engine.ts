// All of the server's sampling.
import { createSampler, type Draw, type Sampler, type SlotOptions } from 'hipsort';

import { MOST_LOGPROBS } from './fields.js';
import type { Grammar } from './grammar.js';
import type { Model } from './model.js';
import type { Matcher } from './neighbours.js';
import { Slots } from './slots.js';

export class Engine {
  readonly model: Model;
  readonly sampler: Sampler;
  readonly slots: Slots;

  constructor(model: Model, slots: number) {
    const report = { logprobs: true, topLogprobs: Math.min(MOST_LOGPROBS, model.vocab) };
    this.model = model;
    // The logits arrive on the host, so the CPU draws from them where they lie.
    this.sampler = createSampler({ device: 'cpu', vocab: model.vocab, slots, ...report });
    this.slots = new Slots(slots);
  }

  /** Draws a token whenever it is asked for one. It waits for a slot, and holds it until it is left. */
  async *generate(
    prompt: number[],
    options: SlotOptions,
    grammar: Grammar | undefined,
    signal: AbortSignal,
  ): AsyncGenerator<Draw> {
    const slot = await this.slots.take(signal);
    let matcher: Matcher | undefined;
    try {
      this.sampler.set(slot, { ...options, prompt });
      matcher = await grammar?.start();
      const append = this.model.start(signal);
      for (let tokens = prompt; ;) {
        const { data, dims, type } = await append(tokens);
        const mask = await matcher?.getNextTokenBitmask();
        const draw = this.sampler.next(data, { shape: dims, dtype: type, slots: [slot], mask });
        if (draw.tokens[0] === -1) throw new Error('No token is both possible and allowed');
        yield draw;
        tokens = [...draw.tokens];
        matcher?.acceptToken(tokens[0]!);
      }
    } finally {
      this.sampler.release(slot);
      this.slots.give(slot);
      matcher?.dispose();
    }
  }
}
