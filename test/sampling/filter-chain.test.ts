// Top-n-sigma, typical-p and XTC, and the stages in any order.
import { describe, expect, test } from 'vitest';

import { createSampler, sample, toHalfBits } from '../../lib/index.js';
import { atEachPlace, everyPlace, expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { namedDevices, underSlowTool } from '../support/devices.js';
import { requestMaker, STAGES } from '../support/random-requests.js';
import { numbersOf } from '../support/reference.js';
import { follower, listsOf } from '../support/requests.js';
import {
  coinOf,
  drawChecker,
  maskOf,
  normalLogits,
  referenceChances,
  repeated,
  zipfLogits,
} from '../support/sampling.js';

const PROCESSED = { logprobs: true, logprobsOf: 'processed' };
const ALWAYS = { probability: 1 };

/** Checks a row's processed logprobs against the reference, with its edges moved either way. */
function expectLogprobs({ tokens, logprobs, topTokens, topLogprobs }, seen, request) {
  const found = [...topTokens, ...logprobs, ...topLogprobs];
  const wantedWith = (slack) => {
    const all = referenceChances(seen, request, slack).map(Math.log);
    const best = range(seen.length)
      .filter((token) => all[token] > -Infinity)
      .sort((a, b) => seen[b] - seen[a] || 0);
    const top = topTokens.map((_, rank) => best[rank] ?? -1);
    return [...top, all[tokens[0]], ...top.map((token) => all[token] ?? NaN)];
  };
  const isNear = (value, i) =>
    Object.is(value, found[i]) || Math.abs(value - found[i]) <= 1e-5 * Math.max(1, -value);
  if ([0, 1e-5, -1e-5].some((slack) => wantedWith(slack).every(isNear))) return;
  expect(found, `with ${JSON.stringify(request)}`).toEqual(wantedWith(0));
}

describe.each(namedDevices)('on %s', (_, device) => {
  test.for([
    ['float32', 40, 40, zipfLogits],
    ['float32', 1500, 300, normalLogits],
    ['float16', 2003, 9, zipfLogits],
    ['bfloat16', 1203, 70, normalLogits],
  ])('a batch of random requests, on %s rows of %i', ([dtype, vocab, topLogprobs, logitsOf]) => {
    const rows = underSlowTool ? 10 : 90;
    const maker = requestMaker(vocab);
    const floats = logitsOf(vocab);
    const data = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
    const allows = (token) => token % 7 !== 0;
    const requests = range(rows).map((seed) => ({
      ...maker.filters(),
      topPMass: maker.among('kept', 'kept', 'full'),
      bias: new Map([[1, 2]]),
      seed,
    }));
    using sampler = createSampler({ device, vocab, slots: rows, logprobs: true, topLogprobs });
    requests.forEach((request, slot) => sampler.set(slot, { ...request, ...PROCESSED }));
    using logits = device.upload(repeated(data, rows), { dtype, shape: [rows, vocab] });
    const found = listsOf(sampler.next(logits, { mask: repeated(maskOf(vocab, allows), rows) }));
    requests.forEach((request, row) => {
      const own = Object.entries(found).map(([name, list = []]) => [
        name,
        list.slice((row * list.length) / rows, ((row + 1) * list.length) / rows),
      ]);
      const { process, draw } = follower(request);
      const raw = numbersOf(data, dtype);
      expectLogprobs(Object.fromEntries(own), process(raw, { allows }), request);
      draw(found.tokens[row], raw, { allows });
    });
  });

  test('a recorded step follows a slot from one kind of request to another', () => {
    const row = zipfLogits(700);
    using sampler = createSampler({ device, vocab: row.length, slots: 1 });
    using logits = device.upload(row);
    let drawn;
    using graph = device.record(() => (drawn = sampler.next(logits)));
    const dry = { dry: { multiplier: 9, allowedLength: 0 }, prompt: [0], temperature: 0 };
    for (const filters of [{ topK: 5 }, { typicalP: 0.3 }, { topP: 0.9 }, dry, { xtc: ALWAYS }]) {
      sampler.set(0, { ...filters, seed: 4 });
      const { draw } = follower({ ...filters, seed: 4 });
      for (let step = 0; step < 3; step++) {
        graph.launch();
        draw(drawn.tokens.downloadSync()[0], row);
      }
    }
    sampler.release(0);
    graph.launch();
    expect(drawn.tokens.downloadSync()[0]).toBe(-1);
    drawn.dispose();
  });

  test('a resident option must be in the order, and within its range', () => {
    using logits = device.upload(Float32Array.of(1, 2));
    using given = device.upload(Float32Array.of(2));
    const unlisted = () => sample(logits, { typicalP: given, order: ['topK'] });
    expectCode(unlisted, 'ERR_INVALID_ARG_VALUE', /'typicalP'.*DeviceArray/);
    const bad = () => listsOf(sample(logits, { xtc: { probability: given } }));
    expectCode(bad, 'ERR_OUT_OF_RANGE', /xtc.probability.*2/);
  });

  test.for([{}, { topK: [0, 0] }, 'resident step'])(
    'a recorded sample with no seed draws anew at each launch, with %j',
    (options) => {
      using logits = device.upload(new Float32Array(2000), { shape: [2, 1000] });
      using step = device.upload(Uint32Array.of(0, 0));
      const tokensOf = (given) => {
        let drawn;
        using graph = device.record(() => (drawn = sample(logits, given)));
        const tokens = range(5).flatMap(() => (graph.launch(), [...drawn.tokens.downloadSync()]));
        drawn.dispose();
        return new Set(tokens).size;
      };
      const given = typeof options === 'string' ? { step } : options;
      // Five or more repeats among ten draws have a chance of 10^-10.
      expect(tokensOf(given)).toBeGreaterThan(5);
      expect([tokensOf({ ...given, seed: 1 }), tokensOf({ ...given, seed: [3, 4] })]).toEqual([
        2, 2,
      ]);
    },
  );
});

test.for([
  ['all equal', () => 3],
  ['of three values', (token) => token % 3],
  ['mostly -Infinity and NaN', (id) => (id % 97 === 5 ? id / 300 : id % 2 ? NaN : -Infinity)],
  ['+Infinity', (token) => (token % 3 === 1 ? Infinity : token)],
  ['masked by a low number', (token) => (token % 5 === 0 ? token / 400 : -1e9)],
  ['as wide as float32', (token) => (token % 2 ? 3e38 : -3e38)],
])('a row that is %s', ([, logitOf]) => {
  const row = new Float32Array(1009).map((_, token) => logitOf(token));
  atEachPlace({ data: row, dtype: 'float32', shift: 1 }, (place, x, layout) => {
    for (const filters of [
      { topNSigma: 1.1 },
      { typicalP: 0.43 },
      { xtc: { probability: 1, threshold: 0.0015 }, topP: 0.77, order: 'llama.cpp' },
    ]) {
      const options = { ...layout, ...filters, ...PROCESSED, topLogprobs: 3, seed: 5 };
      const found = listsOf(place.run(() => sample(x, options)));
      drawChecker(row, filters)(found.tokens[0], 5, 0);
      expectLogprobs(found, row, filters);
    }
  });
});

describe.each(everyPlace().map((place) => [place.name, place]))('on %s', (_, place) => {
  function draw(row, rows, optionsOf) {
    const shape = [rows, row.length];
    const x = place.put(repeated(row, rows), 'float32', shape);
    const options = { ...place.options('float32', shape), ...optionsOf() };
    const found = listsOf(place.run(() => sample(x, options)));
    place.release();
    return found;
  }

  function keptOf(chances, filters) {
    const options = { ...filters, ...PROCESSED, topLogprobs: chances.length };
    const { topTokens } = draw(Float32Array.from(chances, Math.log), 1, () => options);
    return topTokens.filter((token) => token >= 0);
  }

  test.for([
    [{ xtc: { probability: 1, threshold: 0.15 } }, [2, 3]],
    [{ xtc: { probability: 1, threshold: 0.35 } }, [0, 1, 2, 3]],
    [{ xtc: { probability: 1, threshold: 0 } }, [3]],
    [{ xtc: ALWAYS }, [3]],
    [{ xtc: { probability: 1, threshold: 0.25 }, topK: 3 }, [1, 2]],
    [{ xtc: { threshold: 0.15 }, topNSigma: -1 }, [0, 1, 2, 3]],
    [{ typicalP: 0.2 }, [1]],
    [{ typicalP: 0.4 }, [1, 2]],
    [{ topNSigma: 1 }, [0, 1]],
    [{ typicalP: 0.4, temperature: 0, order: 'llama.cpp' }, [1]],
    [{ typicalP: 0.4, temperature: 0 }, [0]],
    [{ xtc: { probability: 1, threshold: 0.25 }, minP: 0.5, order: ['xtc', 'minP'] }, [1, 2]],
    [{ topK: 2, topP: 0.5, order: ['topP', 'topK'] }, [0, 1]],
    [{ topK: 2, topP: 0.5, order: ['topK', 'topP'] }, [0]],
  ])('of 0.4, 0.3, 0.2 and 0.1, %j keeps %j', ([filters, kept]) => {
    expect(keptOf([0.4, 0.3, 0.2, 0.1, 0], filters)).toEqual(kept);
  });

  test("XTC's coin follows from the seed and the step", () => {
    const [row, rows] = [Float32Array.of(1, 0), 24];
    const xtc = { probability: 0.5 };
    const options = { xtc, temperature: 0, order: 'llama.cpp', seed: 9, step: range(rows) };
    const coins = range(rows).map((r) => (coinOf(9 + r, r) < 0.5 ? 1 : 0));
    expect(new Set(coins).size).toBe(2);
    expect(draw(row, rows, () => options).tokens).toEqual(coins);
  });

  test.for(['host', 'resident'])('each row has its own %s filters', (where) => {
    const row = zipfLogits(600);
    const columns = [
      [0, 1, 0, 0, 3],
      [1, 1, 0.5, 1, 0.9],
      [0, 0, 0, 1, 1],
      [0.1, 0.1, 0.1, 0.03, 0.1],
    ];
    const filtersOf = ([topNSigma, typicalP, probability, threshold]) => ({
      topNSigma,
      typicalP,
      xtc: { probability, threshold },
    });
    const put = (list) =>
      where === 'host' ? list : place.put(Float32Array.from(list), 'float32', [5]);
    const { tokens } = draw(row, 5, () => ({ ...filtersOf(columns.map(put)), seed: 0 }));
    expect(tokens).toHaveLength(5);
    tokens.forEach((token, r) => {
      drawChecker(row, filtersOf(columns.map((column) => column[r])))(token, r, 0);
    });
  });

  test('a filter that keeps every token changes no draw', () => {
    const row = normalLogits(900);
    for (const order of ['transformers', 'vllm', 'llama.cpp', STAGES.toReversed()]) {
      const filters = {
        topK: [0, 30, 400],
        topP: 0.8,
        minP: 0.01,
        temperature: 1.4,
        order,
        seed: 1,
      };
      const tokensWith = (more) => draw(row, 3, () => ({ ...filters, ...more })).tokens;
      expect(tokensWith({ topNSigma: 1e9 })).toEqual(tokensWith({}));
    }
  });
});

test.for([
  [{ topNSigma: NaN }, 'ERR_OUT_OF_RANGE', /topNSigma/],
  [{ typicalP: 1.5 }, 'ERR_OUT_OF_RANGE', /typicalP.*1.5/],
  [{ xtc: 0.5 }, 'ERR_INVALID_ARG_TYPE', /xtc/],
  [{ xtc: { p: 0.5 } }, 'ERR_INVALID_ARG_VALUE', /xtc.*'p'/],
  [{ xtc: { threshold: -1 } }, 'ERR_OUT_OF_RANGE', /xtc.threshold/],
  [{ order: ['topK', 'topK'] }, 'ERR_INVALID_ARG_VALUE', /'topK' is repeated/],
  [{ order: ['top_k'] }, 'ERR_INVALID_ARG_VALUE', /order.*top_k/],
  [{ order: [undefined] }, 'ERR_INVALID_ARG_TYPE', /order/],
  [{ order: ['topK'], minP: [0.1] }, 'ERR_INVALID_ARG_VALUE', /order must list 'minP'/],
  [{ order: [], temperature: 0 }, 'ERR_INVALID_ARG_VALUE', /order must list 'temperature'/],
  [{ dry: { multiplier: 1 } }, 'ERR_INVALID_ARG_VALUE', /dry/],
])('%j is refused', ([options, code, message]) => {
  expectCode(() => sample(new Float32Array(4), options), code, message);
});
