// Seeded requests with any filters, in any order, and texts that repeat themselves.
import { randomWords, range } from './data.js';

export const STAGES = ['topNSigma', 'topK', 'typicalP', 'topP', 'minP', 'xtc', 'temperature'];

export function requestMaker(seed) {
  const next = randomWords(seed);
  const uniform = () => (next() + 0.5) / 2 ** 32;
  const below = (count) => Math.floor(uniform() * count);
  const among = (...choices) => choices[below(choices.length)];
  const between = (least, most) => Math.fround(least * (most / least) ** uniform());
  const shuffled = (list) =>
    list
      .map((item) => [uniform(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);

  const settings = {
    topNSigma: () => between(0.5, 6),
    topK: () => Math.floor(between(1, 900)),
    typicalP: () => 1 - between(0.005, 0.9),
    topP: () => 1 - between(0.005, 0.9),
    minP: () => between(0.0005, 0.4),
    xtc: () => ({ probability: 1, threshold: between(0.002, 0.5) }),
    temperature: () => (below(10) === 0 ? 0 : between(0.3, 4)),
  };

  function filters() {
    const used = shuffled(STAGES).slice(0, 1 + below(STAGES.length));
    const order = among(used, used, shuffled(STAGES), 'transformers', 'vllm', 'llama.cpp');
    return { ...Object.fromEntries(used.map((stage) => [stage, settings[stage]()])), order };
  }

  /** Of these tokens, with stretches copied from earlier on. */
  function text(length, tokens) {
    const made = [];
    while (made.length < length) {
      const start = below(made.length);
      made.push(...(below(2) ? [among(...tokens)] : made.slice(start, start + below(12))));
    }
    return made.slice(0, length);
  }

  function dry(tokens) {
    const breaker = () => range(among(1, 2, 2, 3)).map(() => among(...tokens));
    return {
      multiplier: between(0.1, 2),
      base: among(1, 1.1, 1.75),
      allowedLength: among(0, 1, 2, 2, 4),
      window: among(-1, -1, 1, 3, 7, 25),
      breakers: range(among(0, 0, 1, 3)).map(breaker),
    };
  }

  return { below, among, between, filters, text, dry };
}
