// What a server's requests ask of a sampler, beyond the filters.
import { beforeEach, describe, expect, test } from 'vitest';

import { createSampler, gather, sample, toHalfBits } from '../../lib/index.js';
import { atEachPlace, expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { gpus, namedDevices, tooLarge } from '../support/devices.js';
import { numbersOf } from '../support/reference.js';
import { follower, listsOf, nearLogprob } from '../support/requests.js';
import {
  drawNarrowRowsAs,
  maskOf,
  normalLogits,
  repeated,
  zipfLogits,
} from '../support/sampling.js';

const VOCAB = 611;
const ROW = zipfLogits(VOCAB).map((logit) => logit + 4);
const BEST = range(VOCAB).sort((a, b) => ROW[b] - ROW[a]);
const PENALTIES = { repetitionPenalty: 1.7, frequencyPenalty: 0.6, presencePenalty: 0.9 };
const PROMPT = [BEST[0], BEST[1], -1, BEST[0], BEST[3], -200, BEST[2]];

const WINDOWED = [
  { penaltyWindow: 1, temperature: 0 },
  { penaltyWindow: 3, topK: 4 },
  { penaltyWindow: 6, temperature: 0, output: [BEST[1], BEST[1]] },
  { penaltyWindow: 2, topP: 0.7, output: [BEST[0], BEST[1], BEST[0]] },
  { penaltyWindow: 12, temperature: 0.7 },
  { penaltyWindow: 4, minP: 0.2, repetitionPenalty: 0.8, presencePenalty: -1 },
  { penaltyWindow: 0, temperature: 0 },
  { penaltyWindow: 2 ** 40, topK: 300, topP: 0.8 },
].map((request, seed) => ({ ...PENALTIES, prompt: PROMPT, seed, ...request }));

// These rows are narrow only to be quick.
beforeEach(() => drawNarrowRowsAs('wide'));

const PLACES = [
  ...namedDevices.map(([id, device]) => [id, device, 'wide']),
  ...gpus.map((gpu) => [`${gpu.id}, as narrow rows`, gpu, 'narrow']),
];

describe.each(PLACES)('on %s', (_, device, kind) => {
  beforeEach(() => drawNarrowRowsAs(kind));

  const upload = (...shape) =>
    device.upload(
      repeated(
        ROW,
        shape.reduce((a, b) => a * b),
      ),
      { shape: [...shape, VOCAB] },
    );

  function samplerOf(requests, options) {
    const sampler = createSampler({ device, vocab: VOCAB, slots: requests.length + 1, ...options });
    requests.forEach((request, slot) => sampler.set(slot, request));
    return sampler;
  }

  test('the penalties count the window, as it slides over prompt and output', () => {
    using sampler = samplerOf(WINDOWED);
    using logits = upload(WINDOWED.length);
    const followers = WINDOWED.map(follower);
    for (let step = 0; step < 14; step++) {
      const { tokens } = listsOf(sampler.next(logits));
      expect(tokens).toHaveLength(followers.length);
      tokens.forEach((token, row) => followers[row].draw(token, ROW));
    }
  });

  test('a bias for one step is added to the slot’s own, and is fixed when recorded', () => {
    const own = new Map([[BEST[9], 2]]);
    const requests = [
      { temperature: 0, bias: own },
      { topP: 0.5, bias: own, ...PENALTIES },
      {},
    ].map((request) => ({ ...request, seed: 3 }));
    using sampler = samplerOf(requests);
    using logits = upload(3);
    const followers = requests.map(follower);
    const check = (tokens, bias) =>
      tokens.forEach((token, row) => followers[row].draw(token, ROW, { stepBias: bias?.[row] }));
    const bias = [new Map([[BEST[9], 2]]), new Map([[BEST[0], -Infinity]]).set(BEST[9], 1), null];
    const { tokens } = listsOf(sampler.next(logits, { bias }));
    expect(tokens[0]).toBe(BEST[9]);
    check(tokens, bias);
    check(listsOf(sampler.next(logits)).tokens);
    let drawn;
    using graph = device.record(() => (drawn = sampler.next(logits, { bias })));
    for (let step = 0; step < 2; step++) {
      graph.launch();
      check(drawn.tokens.downloadSync(), bias);
    }
    drawn.dispose();
    expectCode(() => sampler.next(logits, { bias: [own] }), 'ERR_INVALID_ARG_VALUE', /3 rows/);
  });

  test('the two biases are added in turn, in float32', () => {
    using sampler = createSampler({ device, vocab: 2, slots: 1 });
    using logits = device.upload(Float32Array.of(0.5, 1));
    sampler.set(0, { temperature: 0, bias: { 1: 2 ** 30 } });
    expect(listsOf(sampler.next(logits, { bias: [{ 1: -(2 ** 30) }] })).tokens).toEqual([0]);
  });

  test.for(['host', 'resident', 'recorded'])(
    'verify draws what calls of next would, with %s drafts',
    (where) => {
      const [drafted, rows] = [4, WINDOWED.length + 1];
      const options = { logprobs: true, topLogprobs: 2 };
      const requests = WINDOWED.map((own, row) => ({
        ...own,
        logprobsOf: row % 2 ? 'raw' : 'processed',
      }));
      const allows = (position) => (token) => token !== BEST[position + 1];
      const masks = range(drafted + 1).map((position) => maskOf(VOCAB, allows(position)));
      const mask = repeated(Uint32Array.from(masks.flatMap((words) => [...words])), rows);
      using plain = samplerOf(requests, options);
      using sampler = samplerOf(requests, options);
      using one = upload(rows);
      using logits = upload(rows, drafted + 1);
      using resident = device.alloc('int64', [rows, drafted]);
      let result;
      using graph = device.record(() => (result = sampler.verify(logits, resident, { mask })));
      const outputs = requests.map((request) => [...(request.output ?? [])]);

      for (let round = 0; round < (tooLarge(2 ** 20) ? 2 : 3); round++) {
        outputs.forEach((output, slot) => plain.set(slot, { ...requests[slot], output }));
        const steps = masks.map((words) =>
          listsOf(plain.next(one, { mask: repeated(words, rows) })),
        );
        // Each row's draft is right for this long, and is then wrong or ends.
        const right = range(rows).map((row) => (row + 2 * round + 1) % (drafted + 1));
        const drafts = range(rows).map((row) =>
          range(drafted).map((i) => {
            const token = Math.max(steps[i].tokens[row], 0);
            return i !== right[row] ? token : row % 2 ? -1 : (token + 1) % VOCAB;
          }),
        );
        resident.write(BigInt64Array.from(drafts.flat(), BigInt));
        if (where === 'recorded') graph.launch();
        const found = listsOf(
          where === 'recorded'
            ? { ...result }
            : sampler.verify(logits, where === 'host' ? drafts : resident, { mask }),
        );
        const counts = right.map((length, row) => (row < requests.length ? length + 1 : 0));
        const wanted = (name, each, filler) =>
          range(rows).flatMap((row) =>
            steps.flatMap((step, i) =>
              i < counts[row]
                ? step[name].slice(row * each, (row + 1) * each)
                : Array(each).fill(filler),
            ),
          );
        expect(found).toEqual({
          counts,
          tokens: wanted('tokens', 1, -1),
          logprobs: wanted('logprobs', 1, NaN).map(nearLogprob),
          topTokens: wanted('topTokens', 2, -1),
          topLogprobs: wanted('topLogprobs', 2, NaN).map(nearLogprob),
        });
        outputs.forEach((output, row) =>
          output.push(...steps.slice(0, counts[row]).map((step) => step.tokens[row])),
        );
      }
      expect([result.tokens.shape, result.top.tokens.shape]).toEqual([
        [rows, drafted + 1],
        [rows, drafted + 1, 2],
      ]);
      result.dispose();
    },
  );

  test('verify stops at a position with nothing to draw, and takes no drafts at all', () => {
    using sampler = samplerOf([{ temperature: 0 }], { topLogprobs: 1 });
    using logits = upload(1, 2);
    const mask = Uint32Array.of(...maskOf(VOCAB, () => true), ...maskOf(VOCAB, () => false));
    expect(listsOf(sampler.verify(logits, [BEST[0]], { mask }))).toMatchObject({
      tokens: [BEST[0], -1],
      counts: [1],
      topTokens: [BEST[0], -1],
    });
    using single = upload(2, 1);
    expect(listsOf(sampler.verify(single, [], { slots: [-1, 0] }))).toMatchObject({
      tokens: [-1, BEST[0]],
      counts: [0, 1],
    });
  });

  test('bad drafts and slots are refused, and no slot advances', () => {
    const request = { seed: 1, presencePenalty: 100 };
    using sampler = samplerOf([request]);
    using logits = upload(2, 2);
    for (const draft of [VOCAB, -2, 2 ** 32]) {
      expectCode(() => sampler.verify(logits, [0, draft]), 'ERR_OUT_OF_RANGE', /drafts/);
      using drafts = device.upload(BigInt64Array.of(0n, BigInt(draft)));
      expectCode(() => listsOf(sampler.verify(logits, drafts)), 'ERR_OUT_OF_RANGE', /drafts/);
    }
    using slots = device.upload(Int32Array.of(0, 7));
    expectCode(() => listsOf(sampler.next(logits, { slots })), 'ERR_OUT_OF_RANGE', /slots.*7/);
    expectCode(() => sampler.verify(logits, [0]), 'ERR_INVALID_ARG_VALUE', /drafts.*\[2, 1\]/);
    expectCode(() => sampler.verify(logits, [[0, 0], []]), 'ERR_INVALID_ARG_VALUE', /one length/);
    using flat = upload(2);
    expectCode(() => sampler.verify(flat, []), 'ERR_INVALID_ARG_VALUE', /drafts \+ 1/);
    expectCode(() => sampler.set(0, { penaltyWindow: -2 }), 'ERR_OUT_OF_RANGE', /penaltyWindow/);
    expectCode(() => sampler.set(0, { output: [-1] }), 'ERR_OUT_OF_RANGE', /output/);
    follower(request).draw(listsOf(sampler.next(flat)).tokens[0], ROW);
  });

  test.for(['queued', 'recorded'])(
    'a %s step from a failed result fails its requests until they are set',
    (how) => {
      const request = { temperature: 0, presencePenalty: 100 };
      using sampler = createSampler({ device, vocab: 3, slots: 3 });
      using source = device.upload(Float32Array.of(3, 2, 1, 3, 2, 1), { shape: [2, 3] });
      using indices = device.upload(Int32Array.of(0, 1, 99, 0, 1, 2), { shape: [2, 3] });
      using logits = gather(source, indices);
      let out;
      using graph = device.record(() => (out = sampler.next(logits)));
      const step = () => {
        if (how === 'queued') sampler.next(logits, { out });
        else graph.launch();
        return [...out.tokens.downloadSync()];
      };
      sampler.set(0, request);
      sampler.set(2, request);
      expectCode(step, 'ERR_OUT_OF_RANGE', /99/);
      indices.write(Int32Array.of(0, 1, 2));
      gather(source, indices, { out: logits });
      expectCode(step, 'ERR_OUT_OF_RANGE', /99/);
      expect(listsOf(sampler.next(logits, { slots: [1, 2] })).tokens).toEqual([-1, 0]);
      if (device.id === 'cpu') {
        expectCode(() => sampler.next(Float32Array.of(3, 2, 1)), 'ERR_OUT_OF_RANGE', /99/);
      }
      sampler.set(0, request);
      expect([step(), step()]).toEqual([
        [0, -1],
        [1, -1],
      ]);
      out.dispose();
    },
  );

  test('other engines’ values', () => {
    using sampler = createSampler({ device, vocab: 3, slots: 1 });
    using logits = device.upload(Float32Array.of(3, 2, 1));
    const tokensOf = (request) =>
      range(6).map((seed) => {
        sampler.set(0, { temperature: 3, ...request, seed });
        return listsOf(sampler.next(logits)).tokens[0];
      });
    const plain = tokensOf({});
    expect(new Set(plain).size).toBeGreaterThan(1);
    expect(tokensOf({ topK: -1 })).toEqual(plain);
    expect(tokensOf({ minP: 1.05 })).toEqual([0, 0, 0, 0, 0, 0]);
    expect(tokensOf({ temperature: 0, prompt: [0, -1, -1], repetitionPenalty: 2 })[0]).toBe(1);
    expect(tokensOf(JSON.parse('{ "temperature": 0, "bias": { "2": 5 } }'))[0]).toBe(2);
    const names = `topK topP minP order topPMass bias step prompt output repetitionPenalty logprobs
      frequencyPenalty presencePenalty penaltyWindow topLogprobs logprobsOf`.split(/\s+/);
    expect(tokensOf(Object.fromEntries(names.map((name) => [name, null])))).toEqual(plain);
    expect(tokensOf({ temperature: null })).toEqual(tokensOf({ temperature: 1 }));
    expectCode(() => sampler.set(0, { top_k: null }), 'ERR_INVALID_ARG_VALUE', /top_k/);
  });
});

test.for([30, 100, 500, 900])('a penalty on the best %i tokens lets the next ones in', (count) => {
  const row = zipfLogits(1000);
  const best = range(row.length).sort((a, b) => row[b] - row[a]);
  using sampler = createSampler({ device: 'cpu', vocab: row.length, slots: 1, topLogprobs: 3 });
  const prompt = best.slice(1, count);
  sampler.set(0, { topK: 3, prompt, repetitionPenalty: 99, logprobsOf: 'processed' });
  expect([...sampler.next(row).top.tokens]).toEqual([best[0], best[count], best[count + 1]]);
});

test.for(['float32', 'bfloat16'])(
  'of [batch, positions, vocab] in %s, the last position counts',
  (dtype) => {
    const [rows, positions, padded, width] = [3, 4, 333, 330];
    const floats = normalLogits(rows * positions * padded);
    const data = dtype === 'float32' ? floats : toHalfBits(floats, dtype);
    const allows = (token) => token % 2 === 1;
    const mask = repeated(maskOf(padded, allows), rows);
    atEachPlace({ data, dtype, width: positions * padded, shift: 1 }, (place) => {
      const shape = [rows, positions, padded];
      const x = place.put(data, dtype, shape);
      const options = { ...place.options(dtype, shape), width, mask, topK: 9, seed: 4 };
      const tokens = place.get(place.run(() => sample(x, options)).tokens);
      expect(tokens).toHaveLength(rows);
      tokens.forEach((token, row) => {
        const start = ((row + 1) * positions - 1) * padded;
        const last = numbersOf(data.subarray(start, start + width), dtype);
        follower({ topK: 9, seed: 4 + row }).draw(token, last, { allows });
      });
    });
  },
);
