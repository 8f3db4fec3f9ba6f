// docs/sampling.md, "The arithmetic", step by step, for the default order.
import { range } from './data.js';
import { randomOf } from './sampling.js';

const f32 = Math.fround;

export function specifiedSampler(logits, temperature = 1) {
  const peak = Math.max(...logits);
  const scale = f32(Math.LOG2E / f32(temperature));
  const weights = Array.from(logits, (logit) => {
    const x = Math.max(f32(f32(logit - peak) * scale), -41);
    const whole = f32(x + 3 * 2 ** 22) - 3 * 2 ** 22;
    let [series, factorial] = [0, 720];
    for (let i = 6; i >= 0; factorial /= i--) {
      series = f32(f32(series * (x - whole)) + f32(Math.LN2 ** i / factorial));
    }
    return BigInt(Math.floor(series * 2 ** (40 + whole)));
  });
  const sumOf = (tokens) => tokens.reduce((sum, token) => sum + weights[token], 0n);
  const order = range(logits.length).sort((a, b) => logits[b] - logits[a]);

  /** Best first. */
  function keptBy({ topK = logits.length, topP = 1 }) {
    const kept = order.slice(0, topK);
    if (topP === 1) return kept;
    let missing = BigInt(Math.max(1, Math.ceil(Number(sumOf(kept)) * f32(topP) * (1 - 2 ** -20))));
    return kept.slice(0, 1 + kept.findIndex((token) => (missing -= weights[token]) <= 0n));
  }

  function draw({ seed, step, ...filters }) {
    const kept = keptBy(filters);
    let left = (randomOf(seed, step) * sumOf(kept)) >> 64n;
    return kept.sort((a, b) => a - b).find((token) => (left -= weights[token]) < 0n);
  }

  /** The p that the best `count` tokens just reach. */
  const topPAt = (count) =>
    Number(sumOf(order.slice(0, count))) / Number(sumOf(order)) / (1 - 2 ** -20);

  return { keptBy, draw, topPAt };
}
