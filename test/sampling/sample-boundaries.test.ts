// Top-p, and a draw by temperature alone, are settled from approximate masses. Those must give way to
// the exact passes wherever their error could matter. These rows sit as near to that as float32 can.
import { beforeEach, expect, test } from 'vitest';

import { sample, toHalfBits } from '../../lib/index.js';
import { everyPlace } from '../support/check.js';
import { range } from '../support/data.js';
import { tooLarge } from '../support/devices.js';
import { numbersOf } from '../support/reference.js';
import { drawNarrowRowsAs, randomOf, repeated, zipfLogits } from '../support/sampling.js';
import { specifiedSampler } from '../support/specified-draw.js';

// These rows are narrow only to be quick.
beforeEach(() => drawNarrowRowsAs('wide'));

const WIDTH = 1500;
const STEPS = tooLarge(2 ** 20)
  ? [-900, -9, -1, 0, 1, 9, 900]
  : range(41).map((i) => (i - 20) ** 3);

/** The float32 that is `steps` above a positive one. */
function stepped(value, steps) {
  const bits = new Int32Array(Float32Array.of(value).buffer);
  bits[0] += steps;
  return new Float32Array(bits.buffer)[0];
}

test.for([
  ['float32', 1, 1],
  ['float32', 0.6, 7],
  ['bfloat16', 1, 60],
  ['float16', 1.3, 96],
  ['float32', 1.2, 256],
])('%s at temperature %f, with p on the edge of token %i', ([dtype, temperature, edge]) => {
  const floats = zipfLogits(WIDTH, edge);
  const data = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
  const specified = specifiedSampler(numbersOf(data, dtype), temperature);
  const topP = STEPS.map((step) => stepped(specified.topPAt(edge), step));
  const kept = topP.map((p) => specified.keptBy({ topP: p }));
  expect(kept.map(({ length }) => length)).toEqual(expect.arrayContaining([edge, edge + 1]));

  const shape = [topP.length, WIDTH];
  const options = { temperature, topP, seed: 1, topLogprobs: edge + 1, logprobsOf: 'processed' };
  for (const place of everyPlace(1)) {
    const x = place.put(repeated(data, topP.length), dtype, shape);
    const drawn = place.run(() => sample(x, { ...place.options(dtype, shape), ...options }));
    const [tokens, top] = [drawn.tokens, drawn.top.tokens, drawn.top.logprobs].map(place.get);
    expect([...top]).toEqual(kept.flatMap((own) => range(edge + 1).map((i) => own[i] ?? -1)));
    expect([...tokens]).toEqual(topP.map((p, row) => specified.draw({ topP: p, seed: 1 + row })));
    place.release();
  }
});

/** The least float32 at which `changed` holds, between one where it doesn't and one where it does. */
function edgeOf(low, high, changed) {
  const middle = Math.fround((low + high) / 2);
  if (middle === low || middle === high) return high;
  return changed(middle) ? edgeOf(low, middle, changed) : edgeOf(middle, high, changed);
}

test.for([
  ['topNSigma', 2, 4, (topNSigma) => ({ topNSigma })],
  ['topNSigma', 6.5, 7, (topNSigma) => ({ topNSigma })],
  ['typicalP', 0.3, 0.6, (typicalP) => ({ typicalP })],
  ['typicalP', 0.98, 0.99, (typicalP) => ({ typicalP })],
  ['xtc', 0.02, 0.1, (threshold) => ({ xtc: { probability: 1, threshold } })],
])(
  '%s changes its tokens at the very float32 that is specified, from %f',
  ([, low, high, filtersOf]) => {
    const row = zipfLogits(WIDTH / 2);
    const keptBy = (value) => specifiedSampler(row).keptBy({ ...filtersOf(value), seed: 1 });
    const { length } = keptBy(Math.fround(low));
    const edge = edgeOf(
      Math.fround(low),
      Math.fround(high),
      (own) => keptBy(own).length !== length,
    );
    const values = [stepped(edge, -1), edge];
    const kept = values.map(keptBy);
    expect(kept[0].length).not.toBe(kept[1].length);

    const shape = [2, row.length];
    const options = { ...filtersOf(values), topLogprobs: row.length, logprobsOf: 'processed' };
    for (const place of everyPlace(1)) {
      const x = place.put(repeated(row, 2), 'float32', shape);
      const drawn = place.run(() => sample(x, { ...place.options('float32', shape), ...options }));
      const [, top] = [drawn.tokens, drawn.top.tokens, drawn.top.logprobs].map(place.get);
      expect([...top]).toEqual(kept.flatMap((own) => Array.from(row, (_, i) => own[i] ?? -1)));
      place.release();
    }
  },
);

test.for([1, 2, 3])(
  'temperature alone, with the draw of seed %i on the edge of a token',
  (seed) => {
    const rest = zipfLogits(WIDTH, seed).map((logit) => logit + 9);
    const point = Number(randomOf(seed)) / 2 ** 64;
    const massOfRest = rest.subarray(0, -1).reduce((sum, logit) => sum + Math.exp(logit), 0);
    // With this logit, the last token's share begins at the point.
    const last = Math.log((massOfRest * (1 - point)) / point);
    const rows = STEPS.map((step) => rest.with(WIDTH - 1, stepped(last, step)));
    const wanted = rows.map((row) => specifiedSampler(row).draw({ seed }));
    expect([wanted[0] === WIDTH - 1, wanted.at(-1)]).toEqual([false, WIDTH - 1]);

    const shape = [rows.length, WIDTH];
    const data = Float32Array.from(rows.flatMap((row) => [...row]));
    for (const place of everyPlace(2)) {
      const x = place.put(data, 'float32', shape);
      const options = { ...place.options('float32', shape), seed: rows.map(() => seed) };
      expect([...place.get(place.run(() => sample(x, options)).tokens)]).toEqual(wanted);
      place.release();
    }
  },
);
