// Logprobs against float64 arithmetic.
import { describe, expect, test } from 'vitest';

import { createSampler, sample, toHalfBits, tokenLogprobs } from '../../lib/index.js';
import { atEachPlace, expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { numbersOf } from '../support/reference.js';
import { follower, listsOf, nearLogprob } from '../support/requests.js';
import {
  maskOf,
  normalLogits,
  referenceChances,
  referenceLogprobs,
  repeated,
  zipfLogits,
} from '../support/sampling.js';

/** What a row should give, with `room` for its top. `seen` is the row as its filters see it. */
function wantedOf(raw, seen, token, request, room) {
  const { logprobs = true, topLogprobs = room, logprobsOf } = request;
  const processed = logprobsOf === 'processed';
  const all = processed
    ? [...referenceChances(seen, request)].map(Math.log)
    : referenceLogprobs(raw);
  const best = range(all.length)
    .filter((id) => !processed || all[id] > -Infinity)
    .sort((a, b) => (all[a] === all[b] ? 0 : all[b] - all[a]))
    .slice(0, topLogprobs);
  return {
    logprobs: [nearLogprob(logprobs && token >= 0 ? all[token] : NaN)],
    topTokens: range(room).map((rank) => best[rank] ?? -1),
    topLogprobs: range(room).map((rank) => nearLogprob(all[best[rank]] ?? NaN)),
  };
}

const FILTERS = [
  { temperature: 0 },
  { temperature: 0.7, topK: 3 },
  { topP: 0.6 },
  { temperature: 2, minP: 0.3, order: 'llama.cpp' },
  { temperature: 1.5 },
  { temperature: 3, topK: 280, topP: 0.97 },
];

test.for([
  ['float32', 5],
  ['float16', 256],
  ['bfloat16', 300],
])('processed logprobs of %s list the kept among the best %i', ([dtype, topLogprobs]) => {
  const width = 1201;
  const floats = zipfLogits(width);
  const data = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
  const raw = numbersOf(data, dtype);
  const allows = (token) => token % 5 !== 0;
  const bias = new Map([[7, 8.5]]);
  const seen = follower({ bias }).process(raw, { allows });
  atEachPlace({ data, dtype, shift: 3 }, (place, x, layout) => {
    for (const filters of FILTERS) {
      const request = { ...filters, logprobs: true, topLogprobs, logprobsOf: 'processed', seed: 2 };
      const options = { ...layout, ...request, bias, mask: maskOf(width, allows) };
      const { tokens, ...found } = listsOf(place.run(() => sample(x, options)));
      expect(found).toEqual(wantedOf(raw, seen, tokens[0], request, topLogprobs));
    }
  });
});

test.for([3, 40, 400])('the raw top %i goes on into NaN and -Infinity', (topLogprobs) => {
  const data = toHalfBits(
    normalLogits(400).map((logit, token) =>
      token % 20 === 9 ? logit : token % 2 ? NaN : -Infinity,
    ),
    'bfloat16',
  );
  const raw = numbersOf(data, 'bfloat16');
  atEachPlace({ data, dtype: 'bfloat16', shift: 5 }, (place, x, layout) => {
    const request = { logprobs: true, topLogprobs, temperature: 0.5 };
    const { tokens, ...found } = listsOf(place.run(() => sample(x, { ...layout, ...request })));
    expect(found).toEqual(wantedOf(raw, raw, tokens[0], request, topLogprobs));
  });
});

test.for([
  ['float32', 6, 77],
  ['float32', 37, 35],
  ['bfloat16', 17, 514],
  ['float16', 4, 4099],
  ['bfloat16', 1, 151_936],
])('tokenLogprobs scores %s, %i rows of %i', ([dtype, rows, padded]) => {
  const floats = normalLogits(rows * padded, 6);
  [floats[1], floats[2]] = [NaN, -Infinity];
  const data = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
  const width = padded - 2;
  const tokens = range(rows).map((row) => [width - 1, 0, -1, 30, 31, 32][row % 6]);
  const wanted = tokens.map((token, row) => {
    const own = numbersOf(data.subarray(row * padded, row * padded + width), dtype);
    return nearLogprob(referenceLogprobs(own)[token] ?? NaN);
  });
  atEachPlace({ data, dtype, width: padded }, (place, x, layout) => {
    const wide = place.put(BigInt64Array.from(tokens, BigInt), 'int64', [rows]);
    for (const given of tooLarge(2 * data.length) ? [wide] : [tokens, wide]) {
      const found = place.run(() => tokenLogprobs(x, given, { ...layout, width }));
      expect([...place.get(found)]).toEqual(wanted);
    }
  });
});

describe.each(namedDevices)('on %s', (_, device) => {
  test('each request has its own logprobs, up to the sampler’s', () => {
    const [vocab, room] = [700, 4];
    const raw = zipfLogits(vocab, 5);
    const requests = [
      {},
      { logprobs: false, topLogprobs: 2, topK: 5, repetitionPenalty: 2 },
      { topLogprobs: 0, topP: 0.8, logprobsOf: 'processed', presencePenalty: 2 },
      { topK: 3, logprobsOf: 'processed', frequencyPenalty: 1.5 },
      { logprobsOf: 'processed', temperature: 0.5, frequencyPenalty: 3 },
      { logprobs: false, topLogprobs: 0 },
    ].map((request, seed) => ({ ...request, seed }));
    const rows = requests.length + 2;
    using sampler = createSampler({
      device,
      vocab,
      slots: rows,
      logprobs: true,
      topLogprobs: room,
    });
    using logits = device.upload(repeated(raw, rows), { shape: [rows, vocab] });
    requests.forEach((request, slot) => sampler.set(slot, request));
    const followers = requests.map(follower);
    for (let step = 0; step < 3; step++) {
      const slots = [...range(rows - 1), -1];
      const { tokens, ...found } = listsOf(sampler.next(logits, { slots }));
      const wanted = tokens.map((token, row) => {
        const request = requests[row] ?? { logprobs: false, topLogprobs: 0 };
        const own = wantedOf(raw, followers[row]?.process(raw), token, request, room);
        followers[row]?.draw(token, raw);
        return own;
      });
      for (const name of ['logprobs', 'topTokens', 'topLogprobs']) {
        expect(found[name]).toEqual(wanted.flatMap((own) => own[name]));
      }
    }
    expectCode(() => sampler.set(0, { topLogprobs: 5 }), 'ERR_OUT_OF_RANGE', /createSampler/);
    using without = createSampler({ device, vocab, slots: 1 });
    expectCode(() => without.set(0, { logprobs: true }), 'ERR_OUT_OF_RANGE', /createSampler/);
  });

  test('tokenLogprobs keeps the leading axes, and refuses a token outside the vocabulary', () => {
    using logits = device.upload(new Float32Array(24), { shape: [2, 3, 4] });
    using scored = tokenLogprobs(logits, [
      [0, 1, 2],
      [3, 3, 3],
    ]);
    expect(scored.shape).toEqual([2, 3]);
    expect([...scored.downloadSync()]).toEqual(range(6).map(() => nearLogprob(-Math.log(4))));
    const bad = Int32Array.of(0, 1, 2, 3, 4, 0);
    expectCode(() => tokenLogprobs(logits, bad), 'ERR_OUT_OF_RANGE', /tokens.*4/);
    using resident = device.upload(bad);
    using failed = tokenLogprobs(logits, resident);
    expectCode(() => failed.downloadSync(), 'ERR_OUT_OF_RANGE', /tokens.*4/);
    expectCode(() => tokenLogprobs(logits, [0]), 'ERR_INVALID_ARG_VALUE', /6 rows/);
  });
});
