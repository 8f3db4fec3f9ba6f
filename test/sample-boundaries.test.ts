// A shortlist settles top-p from an approximate mass, and must give way to the exact passes wherever
// that could change the cut. These rows put the cut as near to a token's edge as a float32 can.
import { expect, test } from 'vitest';

import { sample, toHalfBits } from '../lib/index.js';
import { everyPlace } from './support/check.js';
import { range } from './support/data.js';
import { tooLarge } from './support/devices.js';
import { numbersOf } from './support/reference.js';
import { repeated, zipfLogits } from './support/sampling.js';
import { specifiedSampler } from './support/specified-draw.js';

const WIDTH = 1500;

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
  const steps = tooLarge(2 ** 20) ? [-900, -1, 0, 1, 900] : range(61).map((i) => (i - 30) ** 3);
  const topP = steps.map((step) => stepped(specified.topPAt(edge), step));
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
