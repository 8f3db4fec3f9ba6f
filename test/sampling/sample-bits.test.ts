// A draw is the same, bit for bit, on every backend and in every release.
import { expect, test } from 'vitest';

import { fromHalfBits, sample, toHalfBits } from '../../lib/index.js';
import { everyPlace, expectSameBits } from '../support/check.js';
import { randomWords, range } from '../support/data.js';
import { gpus, tooLarge, underSlowTool, withCrossovers } from '../support/devices.js';
import { philox } from '../support/sampling.js';
import { specifiedSampler } from '../support/specified-draw.js';

const specifiedDraw = (logits, request) =>
  specifiedSampler(logits, request.temperature).draw(request);

/** Whole multiples of 2^-12, which every platform computes alike. */
function exactLogits(length, seed) {
  const next = randomWords(seed);
  return new Float32Array(length).map(() => ((next() >>> 17) - (next() >>> 17)) / 4096);
}

test("the reference's generator gives Philox4x32-10's published answers", () => {
  expect(philox([0n, 0n, 0n, 0n], [0n, 0n])).toEqual([
    0x6627e8d5n,
    0xe169c58dn,
    0xbc57ac4cn,
    0x9b00dbd8n,
  ]);
});

/** These never change: a stored seed must replay in every later release. */
const GOLDEN = [
  [{}, [3807, 1953, 3492, 168, 943, 837]],
  [{ temperature: 0.8, topK: 50, topP: 0.9 }, [3709, 1775, 3570, 115, 961, 850]],
  [{ temperature: 2.5, topP: 0.7 }, [3823, 2119, 3518, 184, 1033, 850]],
  [{ temperature: 9, topK: 1000, topP: 0.99 }, [3831, 2135, 3528, 189, 1094, 873]],
  [{ temperature: 3, topNSigma: 1.5 }, [3823, 2123, 3509, 184, 1059, 852]],
  [{ temperature: 2, typicalP: 0.6 }, [3831, 2204, 3528, 189, 1175, 916]],
  [{ topK: 40, xtc: { probability: 0.5, threshold: 0.025 } }, [3709, 1775, 3570, 115, 961, 961]],
  [
    { typicalP: 0.9, topNSigma: 2, topP: 0.8, order: ['typicalP', 'topP', 'topNSigma'] },
    [3709, 1617, 3399, 115, 850, 835],
  ],
];

test.for(GOLDEN)('golden tokens with %j', ([options, tokens]) => {
  const logits = exactLogits(4000, 1);
  const requests = tokens.map((_, step) => ({ ...options, seed: 2n ** 40n + 7n, step }));
  expect(requests.map((request) => specifiedDraw(logits, request))).toEqual(tokens);
  for (const place of everyPlace()) {
    const x = place.put(logits, 'float32', [logits.length]);
    expect(
      requests.map((request) => place.get(place.run(() => sample(x, request)).tokens)[0]),
    ).toEqual(tokens);
    place.release();
  }
});

test.skipIf(gpus.length === 0).for(['float32', 'float16'])(
  'a GPU draws %s as specified',
  (dtype) => {
    const exact = exactLogits(17_001, 3);
    const data = dtype === 'float32' ? exact : toHalfBits(exact, dtype);
    const logits = dtype === 'float32' ? exact : fromHalfBits(data, dtype);
    const requests = [1, 50, 97, 256].flatMap((topK) =>
      [0, 1].map((step) => ({ topK, topP: 0.9, temperature: 2, seed: 5n, step })),
    );
    const wanted = requests.map((request) => specifiedDraw(logits, request));
    for (const gpu of gpus) {
      using x = gpu.upload(data, { dtype });
      const tokenOf = (request) => {
        using drawn = sample(x, request);
        return drawn.tokens.downloadSync()[0];
      };
      expect(requests.map(tokenOf)).toEqual(wanted);
    }
  },
);

/** [dtype, order, rows, width]: 100,864 draws in all. */
const BATCHES = [
  ['float32', 'transformers', 40_000, 600],
  ['float16', 'vllm', 30_000, 1000],
  ['bfloat16', 'llama.cpp', 30_000, 300],
  ['float32', 'vllm', 800, 50_257],
  ['bfloat16', 'transformers', 64, 151_936],
];

test.skipIf(gpus.length === 0).for(BATCHES)(
  'a GPU draws as the CPU does: %s, %s',
  ([dtype, order, allRows, width], { skip }) => {
    const rows = tooLarge(allRows * width) ? 20 : allRows;
    skip(tooLarge(rows * width));
    const floats = exactLogits(rows * width, width);
    const logits = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
    const next = randomWords(rows);
    const among = (...choices) => range(rows).map(() => choices[(next() >>> 8) % choices.length]);
    const options = {
      dtype,
      shape: [rows, width],
      order,
      temperature: among(0, 0.3, 1, 1.1, 7),
      topK: among(0, 0, 5, 50, 280, 20_000),
      topP: among(1, 0.1, 0.9, 0.999),
      minP: among(0, 0, 0.003, 0.2),
      topNSigma: among(0, 0, 0, 0, 1, 3),
      typicalP: among(1, 1, 1, 1, 0.2, 0.95),
      xtc: { probability: among(0, 0, 0, 0.5), threshold: among(0.001, 0.1) },
      seed: range(rows).map(next),
      step: range(rows).map(next),
      logprobs: true,
    };
    const wanted = sample(logits, options);
    for (const gpu of gpus) {
      using x = gpu.upload(logits, { dtype, shape: options.shape });
      using drawn = sample(x, options);
      expectSameBits(drawn.tokens.downloadSync(), wanted.tokens, 'the tokens');
      const apart = drawn.logprobs
        .downloadSync()
        .map((own, row) => Math.abs(own - wanted.logprobs[row]) / Math.max(1, -own));
      expect(apart.reduce((a, b) => Math.max(a, b))).toBeLessThan(1e-5);
    }
  },
);

test.skipIf(gpus.length === 0).for([
  ['float32', 'transformers', 3],
  ['float16', 'vllm', 77],
  ['bfloat16', 'llama.cpp', 260],
  ['float32', 'vllm', 864],
  ['bfloat16', 'transformers', 1729],
  ['float16', 'vllm', 13_824],
])(
  'both ways in which a GPU draws from narrow rows agree with the CPU: %s, %s, %i',
  ([dtype, order, width], { skip }) => {
    const rows = underSlowTool ? 41 : 400;
    skip(tooLarge(rows * width));
    const floats = exactLogits(rows * width, width)
      .fill(NaN, 1, 2 * width)
      .fill(Infinity, 3 * width - 1, 3 * width + 2)
      .fill(0.5, 4 * width, 20 * width);
    const logits = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
    const next = randomWords(width);
    const among = (...choices) => range(rows).map(() => choices[(next() >>> 8) % choices.length]);
    for (const topPMass of ['kept', 'full']) {
      const options = {
        order,
        topPMass,
        temperature: among(0, 0.1, 1, 1.1, 7),
        topK: among(0, 2, 50, 280),
        topP: among(1, 0.1, 0.9, 0.999),
        minP: among(0, 0, 0.003, 0.2),
        bias: new Map([[1, 3]]),
        mask: Uint32Array.from(range(rows * Math.ceil(width / 32)), () => next() | next()),
        seed: 9,
      };
      const wanted = sample(logits, { ...options, dtype, shape: [rows, width] });
      for (const gpu of gpus) {
        using x = gpu.upload(logits, { dtype, shape: [rows, width] });
        for (const narrowDraws of [0, Infinity]) {
          using drawn = withCrossovers(gpu, { narrowDraws }, () => sample(x, options));
          expectSameBits(drawn.tokens.downloadSync(), wanted.tokens, 'the tokens');
        }
      }
    }
  },
);
