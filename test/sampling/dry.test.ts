// DRY and penalizePrompt, against the reference, which searches the whole text at each step.
import { describe, expect, test } from 'vitest';

import { createSampler } from '../../lib/index.js';
import { expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { namedDevices, tooLarge, underSlowTool } from '../support/devices.js';
import { requestMaker } from '../support/random-requests.js';
import { follower, listsOf, nearLogprob } from '../support/requests.js';
import { referenceLogprobs, repeated, zipfLogits } from '../support/sampling.js';

const VOCAB = 301;
const ROW = zipfLogits(VOCAB);
const BEST = range(VOCAB).sort((a, b) => ROW[b] - ROW[a]);
const LIKELY = BEST.slice(0, 5);
const ROWS = underSlowTool ? 5 : 60;

function requestsOf(seed, filtersOf = () => ({})) {
  const maker = requestMaker(seed);
  return range(ROWS).map((row) => ({
    ...filtersOf(maker),
    ...maker.among({}, { frequencyPenalty: 0.05, penalizePrompt: true, penaltyWindow: 9 }),
    dry: maker.dry(LIKELY),
    prompt: maker.text(maker.among(0, 2, 30, 70), [...LIKELY, -1]),
    output: maker.text(maker.among(0, 3), LIKELY),
    seed: row,
  }));
}

/** Checks one step's best 8 logprobs of each row, and lets the rows' followers take the step. */
function expectPenalties(followers, drawn, step) {
  const { tokens, topLogprobs } = listsOf(drawn);
  followers.forEach(({ process, draw }, row) => {
    const wanted = referenceLogprobs(process(ROW)).sort((a, b) => b - a);
    const found = topLogprobs.slice(8 * row, 8 * row + 8);
    const errors = found.map((own, i) => Math.abs(own - wanted[i]));
    expect(Math.max(...errors), `row ${row}, step ${step}`).toBeLessThan(1e-4);
    draw(tokens[row], ROW);
  });
}

describe.each(namedDevices)('on %s', (_, device) => {
  function samplerOf(requests, options) {
    const sampler = createSampler({ device, vocab: VOCAB, slots: requests.length, ...options });
    requests.forEach((request, slot) => sampler.set(slot, request));
    return sampler;
  }

  const upload = (rows, positions = 1) =>
    device.upload(repeated(ROW, rows * positions), { shape: [rows, positions, VOCAB] });

  test.for(['queued', 'recorded'])('each %s step has the penalties of its text', (how) => {
    const requests = requestsOf(how.length).map((own) => ({ ...own, logprobsOf: 'processed' }));
    using sampler = samplerOf(requests, { topLogprobs: 8 });
    using logits = upload(ROWS);
    let out;
    using graph = device.record(() => (out = sampler.next(logits)));
    const followers = requests.map(follower);
    for (let step = 0; step < (underSlowTool ? 5 : 30); step++) {
      if (how === 'queued') sampler.next(logits, { out });
      else graph.launch();
      expectPenalties(followers, { ...out }, step);
    }
    out.dispose();
  });

  test('a window that takes several batches to search wraps round', () => {
    const maker = requestMaker(3);
    const requests = [0, 2].map((allowedLength, seed) => ({
      dry: { multiplier: 0.01, base: 1.2, allowedLength, window: 4099 },
      prompt: maker.text(4096, LIKELY),
      logprobsOf: 'processed',
      seed,
    }));
    using sampler = samplerOf(requests, { topLogprobs: 8 });
    using logits = upload(requests.length);
    const followers = requests.map(follower);
    for (let step = 0; step < 8; step++) expectPenalties(followers, sampler.next(logits), step);
  });

  test('verify draws what calls of next would, and so does a request that resumes', () => {
    const requests = requestsOf(7, (maker) => maker.filters());
    const [drafted, rounds] = [3, underSlowTool ? 2 : 5];
    using plain = samplerOf(requests);
    using sampler = samplerOf(requests);
    using one = upload(ROWS);
    using logits = upload(ROWS, drafted + 1);
    const steps = range(rounds * (drafted + 1) + 1).map(() => listsOf(plain.next(one)).tokens);
    const outputs = requests.map(() => []);
    for (let round = 0; round < rounds; round++) {
      const ahead = outputs.map(({ length }, row) =>
        steps.slice(length, length + drafted + 1).map((tokens) => tokens[row]),
      );
      const right = range(ROWS).map((row) => (row + round) % (drafted + 1));
      const wrong = (row) => (row % 2 ? -1 : BEST.at(-1));
      const drafts = ahead.map((own, row) => own.with(right[row], wrong(row)).slice(0, drafted));
      const { tokens } = listsOf(sampler.verify(logits, drafts));
      const wanted = ahead.map((own, row) => own.map((token, i) => (i <= right[row] ? token : -1)));
      expect(tokens).toEqual(wanted.flat());
      outputs.forEach((output, row) => output.push(...ahead[row].slice(0, right[row] + 1)));
    }
    requests.forEach((request, row) =>
      sampler.set(row, { ...request, output: [...request.output, ...outputs[row]] }),
    );
    expect(listsOf(sampler.next(one)).tokens).toEqual(
      outputs.map(({ length }, row) => steps[length][row]),
    );
  });

  /** What token 0 loses after this prompt, in a row of zeros. */
  function lossAfter(prompt, options) {
    using sampler = createSampler({ device, vocab: 9, slots: 1, topLogprobs: 9 });
    sampler.set(0, { prompt, logprobsOf: 'processed', ...options });
    using logits = device.upload(new Float32Array(9));
    const { topTokens, topLogprobs } = listsOf(sampler.next(logits));
    return topLogprobs[topTokens.indexOf(0)] - topLogprobs[0];
  }

  test.for([
    [{}, 0],
    [{ multiplier: 2 }, 2 * 1.75],
    [{ multiplier: 2, base: 3, allowedLength: 1 }, 18],
    [{ multiplier: 2, allowedLength: 4 }, 0],
    [{ multiplier: 2, window: 7 }, 2],
    [{ multiplier: 2, window: 0 }, 0],
    [{ multiplier: 2, breakers: [[1]] }, 2],
    [{ multiplier: 2, breakers: [Int32Array.of(1, 2)] }, 0],
    [{ multiplier: 2, breakers: [[0]] }, 0],
    [{ multiplier: 2, breakers: [[0, 5]], base: null }, 2 * 1.75],
  ])('after 1 2 3 0 4 1 2 3, with %j, token 0 loses %f', ([dry, loss]) => {
    expect(lossAfter([1, 2, 3, 0, 4, 1, 2, 3], { dry })).toEqual(nearLogprob(0 - loss));
  });

  test('a very long repeat takes linear time, and its power fits a float32', () => {
    const prompt = new Int32Array(tooLarge(2 ** 20) ? 5000 : 500_000);
    const loss = lossAfter(prompt, { dry: { multiplier: 2 ** -120, base: 2 } });
    expect(loss).toEqual(nearLogprob(-(2 ** 7)));
  });

  test('penalizePrompt makes the frequency and presence penalties count the prompt', () => {
    const request = { frequencyPenalty: 1, presencePenalty: 0.5, output: [0] };
    expect(lossAfter([0, 1, 0], request)).toEqual(nearLogprob(-1.5));
    expect(lossAfter([0, 1, 0], { ...request, penalizePrompt: true })).toEqual(nearLogprob(-3.5));
  });
});

test.for([
  [{ multiplier: -1 }, 'ERR_OUT_OF_RANGE', /dry.multiplier.*-1/],
  [{ base: 0.5 }, 'ERR_OUT_OF_RANGE', /dry.base/],
  [{ allowedLength: 1.5 }, 'ERR_OUT_OF_RANGE', /dry.allowedLength/],
  [{ window: -2 }, 'ERR_OUT_OF_RANGE', /dry.window/],
  [{ breakers: ['\n'] }, 'ERR_INVALID_ARG_TYPE', /dry.breakers.*arrays of tokens/],
  [{ breakers: [[]] }, 'ERR_OUT_OF_RANGE', /dry.breakers.*256/],
  [{ breakers: [[1, 4]] }, 'ERR_OUT_OF_RANGE', /dry.breakers.*4/],
  [{ penalty: 1 }, 'ERR_INVALID_ARG_VALUE', /dry.*'penalty'/],
])('dry: %j is refused', ([dry, code, message]) => {
  using sampler = createSampler({ device: 'cpu', vocab: 4, slots: 1 });
  expectCode(() => sampler.set(0, { dry }), code, message);
});
