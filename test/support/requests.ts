// A sampler's request as the docs describe it: a list of tokens, and no counts.
import { expect } from 'vitest';

import { drawChecker } from './sampling.js';

const f32 = Math.fround;

/** Follows one request. `draw` checks its next token against the float64 reference. */
export function follower({
  prompt = [],
  output = [],
  bias,
  seed,
  repetitionPenalty = 1,
  frequencyPenalty = 0,
  presencePenalty = 0,
  penaltyWindow = -1,
  ...filters
}) {
  const drawn = [...output];

  /** The row as the filters see it. */
  function process(raw, { stepBias, allows = () => true } = {}) {
    const all = [...prompt, ...drawn];
    const start = penaltyWindow < 0 ? 0 : Math.max(all.length - penaltyWindow, 0);
    const logits = Float32Array.from(raw, (logit, token) =>
      allows(token) ? f32(logit + f32(bias?.get(token) ?? 0)) + (stepBias?.get(token) ?? 0) : NaN,
    );
    const outputs = all.slice(Math.max(start, prompt.length));
    for (const token of new Set(all.slice(start).filter((id) => id >= 0))) {
      const count = outputs.filter((other) => other === token).length;
      if (logits[token] > 0) logits[token] /= f32(repetitionPenalty);
      else logits[token] *= f32(repetitionPenalty);
      if (count > 0)
        logits[token] -= f32(f32(count * f32(frequencyPenalty)) + f32(presencePenalty));
    }
    return logits;
  }

  function draw(token, raw, step) {
    drawChecker(process(raw, step), filters)(token, seed, drawn.length);
    if (token >= 0) drawn.push(token);
  }

  return { process, draw, filters };
}

/** Downloads every array of a result, and disposes of it. */
export function listsOf(result) {
  const listOf = (array) => array && [...(array.downloadSync?.() ?? array)];
  try {
    const { tokens, counts, logprobs, top } = result;
    return {
      tokens: listOf(tokens),
      counts: listOf(counts),
      logprobs: listOf(logprobs),
      topTokens: listOf(top?.tokens),
      topLogprobs: listOf(top?.logprobs),
    };
  } finally {
    result.dispose?.();
  }
}

/** Within the documented 10^-5. */
export function nearLogprob(wanted) {
  return expect.toSatisfy(
    (found) =>
      Object.is(found, wanted) ||
      (Number.isFinite(wanted) && Math.abs(found - wanted) <= 1e-5 * Math.max(1, -wanted)),
    `near ${wanted}`,
  );
}
