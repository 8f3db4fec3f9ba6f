import { beforeEach, describe, expect, test } from 'vitest';

import { createSampler, sample } from '../../lib/index.js';
import { expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { gpus, namedDevices } from '../support/devices.js';
import { follower as requestFollower } from '../support/requests.js';
import { drawNarrowRowsAs, maskOf, normalLogits, repeated } from '../support/sampling.js';

const VOCAB = 2100;
const ROW = normalLogits(VOCAB, 4);

function follower(request) {
  const { draw } = requestFollower(request);
  return (token) => draw(token, ROW);
}

const expectNoToken = (token) => expect(token).toBe(-1);
const best = range(VOCAB).sort((a, b) => ROW[b] - ROW[a]);
const REQUESTS = [
  { seed: 1, topK: 40, topP: 0.9 },
  { seed: 2, temperature: 0, repetitionPenalty: 1.3, prompt: best.slice(0, 2) },
  {
    seed: 3,
    topP: 0.95,
    frequencyPenalty: 0.7,
    presencePenalty: -0.2,
    output: [best[0], best[0], 5],
  },
  {
    seed: 4,
    topK: 500,
    order: 'llama.cpp',
    temperature: 2,
    bias: new Map([[7, 20]]),
    repetitionPenalty: 2,
  },
];

// These rows are narrow only to be quick.
beforeEach(() => drawNarrowRowsAs('wide'));

describe.each(namedDevices)('on %s', (_, device) => {
  const upload = (rows) => device.upload(repeated(ROW, rows), { shape: [rows, VOCAB] });
  const tokensOf = (draw) => {
    using owned = draw;
    return [...owned.tokens.downloadSync()];
  };

  test('each slot follows its own request, wherever its row is', () => {
    using sampler = createSampler({ device, vocab: VOCAB, slots: 6 });
    using logits = upload(5);
    REQUESTS.forEach((request, slot) => sampler.set(slot, request));
    const followers = REQUESTS.map(follower);
    for (const [step, slots] of [
      undefined,
      [3, -1, 0, 5, 2],
      [1, 2, 3, 4, 0],
      [2, 1, -1, -1, 3],
      undefined,
    ].entries()) {
      using resident = device.upload(Int32Array.from(slots ?? []));
      tokensOf(sampler.next(logits, { slots: slots && step % 2 ? resident : slots })).forEach(
        (token, row) => {
          const expectToken = followers[slots?.[row] ?? row] ?? expectNoToken;
          expectToken(token);
        },
      );
    }
  });

  test('a recorded step draws anew at each launch, and follows later requests', () => {
    using sampler = createSampler({ device, vocab: VOCAB, slots: 2, logprobs: true });
    using logits = upload(2);
    let drawn;
    using graph = device.record(() => (drawn = sampler.next(logits)));
    for (const request of REQUESTS) {
      sampler.set(1, request);
      const follow = follower(request);
      for (let step = 0; step < 3; step++) {
        graph.launch();
        const [unset, token] = drawn.tokens.downloadSync();
        expect([unset, drawn.logprobs.downloadSync()[0]]).toEqual([-1, NaN]);
        follow(token);
      }
    }
    drawn.dispose();
  });

  test('the repetition penalty applies once a token: [2, -2] becomes [1, -4]', () => {
    const slots = range(40);
    using sampler = createSampler({ device, vocab: 2, slots: slots.length });
    for (const seed of slots)
      sampler.set(seed, { seed, temperature: 6, prompt: [0, 0, 1], repetitionPenalty: 2 });
    const shape = [slots.length, 2];
    using logits = device.upload(repeated(Float32Array.of(2, -2), slots.length), { shape });
    const wanted = sample(repeated(Float32Array.of(1, -4), slots.length), {
      shape,
      seed: 0,
      temperature: 6,
    });
    expect(tokensOf(sampler.next(logits))).toEqual([...wanted.tokens]);
  });

  test('a released slot forgets, and `output` resumes a request', () => {
    using sampler = createSampler({ device, vocab: VOCAB, slots: 1 });
    using logits = upload(1);
    using stream = device.createStream();
    const run = (steps, more) => {
      sampler.set(0, { seed: 5, frequencyPenalty: 3, ...more });
      return range(steps)
        .map(() => sampler.next(logits, { stream }))
        .flatMap(tokensOf);
    };
    const first = run(6);
    sampler.release(0);
    expect(tokensOf(sampler.next(logits))).toEqual([-1]);
    expect(run(6)).toEqual(first);
    expect(run(2, { output: first.slice(0, 4) })).toEqual(first.slice(4));
  });

  test('a step with nothing to draw does not advance', () => {
    using sampler = createSampler({ device, vocab: VOCAB, slots: 1 });
    using logits = upload(1);
    sampler.set(0, { seed: 8, temperature: 9 });
    expect(tokensOf(sampler.next(logits, { mask: maskOf(VOCAB, () => false) }))).toEqual([-1]);
    expect(tokensOf(sampler.next(logits))).toEqual([
      ...sample(ROW, { seed: 8, temperature: 9 }).tokens,
    ]);
  });

  test('bad slots, tokens and penalties are refused, and change nothing', () => {
    using sampler = createSampler({ device, vocab: VOCAB, slots: 2 });
    using logits = upload(2);
    sampler.set(0, REQUESTS[0]);
    for (const [slots, message] of [
      [[0, 0], /0 is repeated/],
      [[-1, 2], /-1 to 1.*2/],
      [[-2, 1], /-2/],
    ]) {
      expectCode(() => sampler.next(logits, { slots }), 'ERR_OUT_OF_RANGE', message);
      using resident = device.upload(Int32Array.from(slots));
      expectCode(
        () => tokensOf(sampler.next(logits, { slots: resident })),
        'ERR_OUT_OF_RANGE',
        message,
      );
    }
    expectCode(() => sampler.set(2), 'ERR_OUT_OF_RANGE', /slot/);
    expectCode(() => sampler.set(0, { prompt: [VOCAB] }), 'ERR_OUT_OF_RANGE', /prompt/);
    expectCode(
      () => sampler.set(0, { repetitionPenalty: 0 }),
      'ERR_OUT_OF_RANGE',
      /repetitionPenalty/,
    );
    expectCode(() => sampler.set(0, { topK: [1] }), 'ERR_INVALID_ARG_TYPE', /topK/);
    expectCode(() => device.record(() => sampler.set(0)), 'ERR_NOT_RECORDABLE', /set/);
    expectCode(() => sampler.next(logits, { width: 5 }), 'ERR_INVALID_ARG_VALUE', /vocab is 2100/);
    using three = upload(3);
    expectCode(() => sampler.next(three), 'ERR_OUT_OF_RANGE', /only 2 slots/);
    follower(REQUESTS[0])(tokensOf(sampler.next(logits))[0]);
    sampler.dispose();
    expectCode(() => sampler.next(logits), 'ERR_DISPOSED', /sampler/);
  });
});

test('a sampler on the CPU takes typed arrays', () => {
  using sampler = createSampler({ device: 'cpu', vocab: VOCAB, slots: 1, topLogprobs: 2 });
  sampler.set(0, REQUESTS[2]);
  const follow = follower(REQUESTS[2]);
  for (const { tokens, top } of range(4).map(() => sampler.next(ROW))) {
    follow(tokens[0]);
    expect([...top.tokens]).toEqual(best.slice(0, 2));
  }
});

test.skipIf(gpus.length === 0)('a sampler on a GPU refuses typed arrays', () => {
  using sampler = createSampler({ device: gpus[0], vocab: VOCAB, slots: 1 });
  expectCode(() => sampler.next(ROW), 'ERR_INVALID_ARG_VALUE', /upload/);
});

test('a sampler needs a vocabulary and a slot', () => {
  expectCode(
    () => createSampler({ device: 'cpu', vocab: 0, slots: 1 }),
    'ERR_OUT_OF_RANGE',
    /vocab/,
  );
  expectCode(
    () => createSampler({ device: 'cpu', vocab: 9, slots: 2 ** 40 }),
    'ERR_OUT_OF_RANGE',
    /slots/,
  );
  expectCode(() => createSampler({ device: 'cpu', vocab: 9 }), 'ERR_INVALID_ARG_TYPE', /slots/);
});
