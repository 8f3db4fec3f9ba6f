// `sample` against the float64 reference.
import { beforeEach, describe, expect, test } from 'vitest';

import { sample, toHalfBits } from '../../lib/index.js';
import { atEachPlace, everyPlace, expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { numbersOf } from '../support/reference.js';
import {
  drawChecker,
  drawNarrowRowsAs,
  maskOf,
  normalLogits,
  referenceChances,
  referenceLogprobs,
  repeated,
} from '../support/sampling.js';

const FEW = tooLarge(2 ** 20) ? 3 : 12;

// These rows are narrow only to be quick.
beforeEach(() => drawNarrowRowsAs('wide'));

/** Draws from copies of one row. `seen` is that row as the filters should see it. */
function expectDraws(
  row,
  options,
  { dtype = 'float32', rows = FEW, seen = numbersOf(row, dtype) } = {},
) {
  const { mask, bias: _, width: __, ...filters } = options;
  const check = drawChecker(seen, filters);
  atEachPlace(
    { data: repeated(row, rows), dtype, width: row.length, shift: 1 },
    (place, x, layout, where) => {
      const given = {
        ...layout,
        ...options,
        mask: mask && repeated(mask, rows),
        seed: 77,
        step: 5,
      };
      const tokens = place.get(place.run(() => sample(x, given)).tokens);
      expect(tokens).toHaveLength(rows);
      tokens.forEach((token, r) => check(token, 77 + r, 5, where));
    },
  );
}

const FILTERS = [
  {},
  { temperature: 0 },
  { temperature: 0.7, topK: 50, topP: 0.9 },
  { temperature: 1.7, topP: 0.6 },
  { temperature: 3, topK: 256, topP: 0.8, minP: 0.1 },
  { temperature: 3, topK: 300, topP: 0.8, minP: 0.1 },
  { temperature: 2, topK: 40, topP: 0.3, minP: 0.05, topPMass: 'full' },
  { temperature: 5, topK: 700 },
  { temperature: 4, topK: 2 ** 40, minP: 0.2 },
];

describe.each(['transformers', 'vllm', 'llama.cpp'])('in the order of %s', (order) => {
  test.for([1, 33, 64, 4500, 151_936])('rows of %i', (width, { skip }) => {
    skip(tooLarge(FEW * width));
    const row = normalLogits(width, 2, width);
    for (const filters of FILTERS) expectDraws(row, { ...filters, order });
  });
});

test.for(['float16', 'bfloat16'])('%s, whose logits often tie', (dtype) => {
  const row = toHalfBits(normalLogits(9001), dtype);
  for (const filters of FILTERS.slice(1, 6)) expectDraws(row, filters, { dtype });
});

test.for([
  ['all equal', () => 3],
  ['in one bin', (token) => 1 + ((token * 7919) % 10_007) * 2 ** -23],
  ['tied, below a few', (token) => (token % 11 === 0 ? 2 : 1)],
  ['both zeros', (token) => (token % 3 ? 0 : -0)],
  [
    'mostly -Infinity and NaN',
    (token) => (token % 97 === 5 ? token / 3000 : token % 2 ? NaN : -Infinity),
  ],
  ['+Infinity', (token) => (token % 1000 === 7 ? Infinity : token)],
  ['far apart', (token) => (token === 9 ? 0 : -100 - token / 100)],
])('a row that is %s', ([, logitOf]) => {
  const row = new Float32Array(10_007).map((_, token) => logitOf(token));
  for (const kind of ['wide', 'narrow']) {
    drawNarrowRowsAs(kind);
    expectDraws(row, { topK: 5, topP: 0.7 });
    expectDraws(row, { topK: 3000, topP: 0.37 });
    expectDraws(row, { topP: 0.81 });
    expectDraws(row, { topK: 300, topP: 0.6, topPMass: 'full' });
    expectDraws(row, { topK: 1000, temperature: 200, order: 'llama.cpp' });
  }
});

test('the mask and the bias come before the filters, and padding does not count', () => {
  const row = normalLogits(5000).fill(50, 4990);
  const allows = (token) => token % 3 !== 0;
  const bias = new Map([
    [4989, 9],
    [3, 99],
    [1, -Infinity],
    ...range(600, 2000).map((token) => [token, 2.5]),
  ]);
  const seen = row
    .slice(0, 4990)
    .map((logit, token) => (allows(token) ? logit + (bias.get(token) ?? 0) : -Infinity));
  for (const filters of [{ topK: 9 }, { topP: 0.8 }]) {
    expectDraws(row, { ...filters, bias, mask: maskOf(5000, allows), width: 4990 }, { seen });
  }
});

describe.each(everyPlace().map((place) => [place.name, place]))('on %s', (_, place) => {
  /** `optionsOf` may put arrays beside the logits. */
  function draw(logits, rows, optionsOf) {
    const shape = [rows, logits.length / rows];
    const x = place.put(logits, 'float32', shape);
    const options = {
      ...place.options('float32', shape),
      ...(typeof optionsOf === 'function' ? optionsOf() : optionsOf),
    };
    const { tokens, logprobs, top } = place.run(() => sample(x, options));
    const drawn = [tokens, logprobs, top?.tokens, top?.logprobs].map(
      (array) => array && [...place.get(array)],
    );
    place.release();
    return drawn;
  }

  /** With so much padding, top-p takes the route of wide rows. */
  function keptOf(probabilities, options) {
    const sets = [0, 300].map((padding) => {
      const row = Float32Array.from([...probabilities, ...range(padding, 0, 0)], Math.log);
      return [...new Set(draw(repeated(row, 24), 24, { ...options, seed: 1 })[0])].sort(
        (a, b) => a - b,
      );
    });
    expect(sets[1]).toEqual(sets[0]);
    return sets[0];
  }

  test('top-p keeps the token that crosses it, and no more', () => {
    expect(keptOf([0.5, 0.3, 0.2], { topP: 0.6 })).toEqual([0, 1]);
    expect(keptOf([0.25, 0.25, 0.25, 0.25], { topP: 0.5 })).toEqual([0, 1]);
    expect(keptOf([0.4, 0.3, 0.2, 0.1], { topK: 2, topP: 0.5 })).toEqual([0]);
    expect(keptOf([0.4, 0.3, 0.2, 0.1], { topK: 2, topP: 0.5, topPMass: 'full' })).toEqual([0, 1]);
  });

  test.for([
    { topP: 0 },
    { topP: 1e-9 },
    { temperature: 1e-30 },
    { temperature: 1e-300 },
    { minP: 1 },
  ])('%j gives the best token', (options) => {
    expect(keptOf([0.3, 0.4, 0.3], options)).toEqual([1]);
  });

  test('a masked token is never drawn, even at either end of the random numbers', () => {
    // These seeds give the least and the greatest random number among the first million.
    const seed = [667977, 151054];
    for (const width of [64, 3000]) {
      const logits = repeated(normalLogits(width, 0.1), 2);
      const tokensWith = (allows) =>
        draw(logits, 2, { seed, mask: repeated(maskOf(width, allows), 2) })[0];
      expect(tokensWith((token) => token === 40)).toEqual([40, 40]);
      expect(tokensWith((token) => token > 0 && token < width - 1)).toEqual([1, width - 2]);
      expect(tokensWith(() => false)).toEqual([-1, -1]);
    }
  });

  test.for(['host', 'resident'])(
    'each row has its own %s options, and is drawn as if alone',
    (where) => {
      const width = 2500;
      const requests = [
        ...FILTERS.filter(({ topPMass }) => !topPMass),
        { topK: 64 },
        { topK: 65 },
        {},
        { topK: 3 },
      ];
      const logits = normalLogits(requests.length * width)
        .fill(NaN, -2 * width)
        .fill(-Infinity, -width);
      const seed = BigInt64Array.from(requests, (__, row) => BigInt(row) * -(10n ** 17n));
      const step = Uint32Array.from(requests, (__, row) => 2 ** 32 - 1 - row);
      const bias = requests.map((__, row) => (row % 2 ? new Map([[row, 8]]) : undefined));
      const column = (Class, name, fallback) =>
        Class.from(requests, (request) => Math.min(request[name] ?? fallback, 1e9));
      const put = (data, dtype) =>
        where === 'host' ? [...data] : place.put(data, dtype, [data.length]);
      const [tokens] = draw(logits, requests.length, () => ({
        temperature: put(column(Float32Array, 'temperature', 1), 'float32'),
        topK: put(column(Int32Array, 'topK', 0), 'int32'),
        topP: put(column(Float64Array, 'topP', 1), 'float64'),
        minP: put(column(Float32Array, 'minP', 0), 'float32'),
        seed: put(seed, 'int64'),
        step: put(step, 'uint32'),
        bias,
      }));
      requests.forEach((request, row) => {
        const own = logits.slice(row * width, (row + 1) * width);
        expect(tokens[row]).toBe(
          sample(own, { ...request, seed: seed[row], step: step[row], bias: bias[row] }).tokens[0],
        );
        own[row] += bias[row]?.get(row) ?? 0;
        drawChecker(own, request)(tokens[row], seed[row], step[row]);
      });
      expect(tokens.slice(-2)).toEqual([-1, -1]);
    },
  );

  test('logprobs are those of the raw logits', () => {
    const width = 4100;
    const logits = normalLogits(4 * width, 5)
      .fill(NaN, width, 2 * width)
      .fill(-Infinity, 2 * width + 2, 3 * width - 2);
    logits[2 * width] = NaN;
    logits[3 * width + 5] = logits[3 * width + 9] = Infinity;
    const options = {
      temperature: 2,
      topK: 7,
      bias: new Map([[1, 30]]),
      seed: 3,
      logprobs: true,
      topLogprobs: 5,
    };
    const [tokens, logprobs, topTokens, topLogprobs] = draw(logits, 4, options);
    const near = (value) =>
      expect.toSatisfy((found) => Object.is(found, value) || Math.abs(found - value) < 1e-4);
    for (const row of range(4)) {
      const own = logits
        .subarray(row * width, (row + 1) * width)
        .map((logit) => (Number.isNaN(logit) ? -Infinity : logit));
      const wanted = referenceLogprobs(own);
      const best = range(width)
        .sort((a, b) => (own[a] === own[b] ? 0 : own[b] - own[a]))
        .slice(0, 5);
      expect(logprobs[row]).toEqual(near(wanted[tokens[row]] ?? NaN));
      expect(topTokens.slice(5 * row, 5 * row + 5)).toEqual(best);
      expect(topLogprobs.slice(5 * row, 5 * row + 5)).toEqual(
        best.map((token) => near(wanted[token])),
      );
    }
  });

  test('an empty vocabulary has nothing to draw', () => {
    expect(draw(new Float32Array(0), 2, { logprobs: true }).slice(0, 2)).toEqual([
      [-1, -1],
      [NaN, NaN],
    ]);
  });

  test.skipIf(tooLarge(2 ** 23)).for([
    { topK: 12, topP: 0.95 },
    { topP: 0.5, temperature: 0.7 },
  ])('frequencies with %j pass a chi-square test', (options) => {
    const [row, draws] = [normalLogits(300, 1), 20_000];
    const counts = new Float64Array(row.length);
    for (const token of draw(repeated(row, draws), draws, {
      ...options,
      seed: 9,
      step: range(draws),
    })[0])
      counts[token]++;
    const chances = referenceChances(row, options);
    expect(counts.map(Math.sign)).toEqual(chances.map(Math.sign));
    const terms = [...chances].flatMap((p, token) =>
      p > 0 ? [(counts[token] - p * draws) ** 2 / (p * draws)] : [],
    );
    const freedom = terms.length - 1;
    expect(terms.reduce((a, b) => a + b)).toBeLessThan(freedom + 4 * Math.sqrt(2 * freedom));
  });
});

test('the default seed is random, and a seed counts modulo 2^64', () => {
  const tokenOf = (seed) => sample(new Float32Array(50_000), { seed }).tokens[0];
  expect(new Set(range(5).map(() => tokenOf())).size).toBeGreaterThan(1);
  expect([-1, -1n, 2n ** 65n - 1n, [-1]].map(tokenOf)).toEqual(
    range(4, tokenOf(2n ** 64n - 1n), 0),
  );
  expect(tokenOf(2 ** 64 + 2 ** 12)).toBe(tokenOf(2 ** 12));
});

test.for([
  [{ temperature: -1 }, 'ERR_OUT_OF_RANGE', /temperature.*-1/],
  [{ temperature: Infinity }, 'ERR_OUT_OF_RANGE', /temperature/],
  [{ topK: 1.5 }, 'ERR_OUT_OF_RANGE', /topK/],
  [{ topP: [NaN] }, 'ERR_OUT_OF_RANGE', /topP.*NaN/],
  [{ minP: -1 }, 'ERR_OUT_OF_RANGE', /minP/],
  [{ topK: -2 }, 'ERR_OUT_OF_RANGE', /topK/],
  [{ step: 2 ** 32 }, 'ERR_OUT_OF_RANGE', /step/],
  [{ seed: 0.5 }, 'ERR_OUT_OF_RANGE', /seed/],
  [{ seed: ['1'] }, 'ERR_INVALID_ARG_TYPE', /seed\[0\]/],
  [{ topK: '5' }, 'ERR_INVALID_ARG_TYPE', /topK/],
  [{ topK: [1, 2] }, 'ERR_INVALID_ARG_VALUE', /topK.*1 rows/],
  [{ top_p: 0.5 }, 'ERR_INVALID_ARG_VALUE', /top_p/],
  [{ order: 'hf' }, 'ERR_INVALID_ARG_VALUE', /order/],
  [{ mask: new Int32Array(1) }, 'ERR_INVALID_ARG_VALUE', /mask must have 2 words/],
  [{ mask: new Uint8Array(2) }, 'ERR_INVALID_ARG_TYPE', /mask/],
  [{ bias: { one: 2 } }, 'ERR_INVALID_ARG_TYPE', /bias/],
  [{ bias: new Map([[40, 1]]) }, 'ERR_OUT_OF_RANGE', /bias.*39.*40/],
  [{ bias: new Map([[4, NaN]]) }, 'ERR_OUT_OF_RANGE', /bias.*NaN/],
  [{ topLogprobs: 41 }, 'ERR_OUT_OF_RANGE', /topLogprobs/],
  [{ shape: [2, 2, 1, 10] }, 'ERR_INVALID_ARG_VALUE', /\[rows, vocab\]/],
  [{ logprobs: true, out: { tokens: new Int32Array(1) } }, 'ERR_INVALID_ARG_TYPE', /out.logprobs/],
])('%o is refused', ([options, code, message]) => {
  expectCode(() => sample(new Float32Array(40), options), code, message);
});

test('logits must be floats of 16 or 32 bits', () => {
  expectCode(() => sample(new Float64Array(4)), 'ERR_INVALID_ARG_TYPE', /float64/);
  expectCode(() => sample(new Uint16Array(4)), 'ERR_INVALID_ARG_TYPE', /uint16/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  test('a bad resident option fails the download, until `out` is overwritten', () => {
    using logits = device.upload(Float32Array.of(1, 5, 2, 9, 0, 0), { shape: [2, 3] });
    using topP = device.upload(Float32Array.of(0, 7));
    using out = sample(logits, { topP, logprobs: true, topLogprobs: 1 });
    expectCode(() => out.tokens.downloadSync(), 'ERR_OUT_OF_RANGE', /topP.*7/);
    expect(sample(logits, { topP: 0, logprobs: true, topLogprobs: 1, out })).toBe(out);
    expect([...out.tokens.downloadSync(), ...out.top.tokens.downloadSync()]).toEqual([1, 0, 1, 0]);
  });

  test('more full rows than one batch holds', () => {
    const [rows, width] = [1283, 257];
    const logits = normalLogits(rows * width);
    using x = device.upload(logits, { shape: [rows, width] });
    using drawn = sample(x, { seed: 0 });
    drawn.tokens
      .downloadSync()
      .forEach((token, row) =>
        drawChecker(logits.subarray(row * width, (row + 1) * width), {})(token, row, 0),
      );
    expect(drawn.tokens.shape).toEqual([rows]);
  });
});
