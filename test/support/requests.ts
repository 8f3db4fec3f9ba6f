// Follows a sampler's requests with the reference, and reads their results.
import { expect } from 'vitest';

import { processedLogits } from '../../lib/verify/reference/penalties.js';
import { drawChecker } from './sampling.js';

/** Follows one request. `draw` checks its next token against the float64 reference. */
export function follower({ output = [], seed, ...filters }) {
  const drawn = [...output];

  /** The row as the filters see it. */
  const process = (raw, step) =>
    processedLogits(Float32Array.from(raw), { ...filters, output: drawn }, step);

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
