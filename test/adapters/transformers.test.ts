// Through the real package's generate(), on a model whose logits are a table's row for the last token.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { sampling } from '../../lib/adapters/transformers/index.js';
import { expectCode } from '../support/check.js';
import { range } from '../support/data.js';
import { logitsAfter, VOCAB, writeModel } from '../support/model.js';
import { loadNeighbour, neighboursAreMissing } from '../support/neighbours.js';
import { follower } from '../support/requests.js';
import { drawChecker, maskOf, referenceLogprobs } from '../support/sampling.js';

/** Greedy decoding, with each step's logits changed by `adjust(logit, token, tokensSoFar)`. */
function greedy(prompt, adjust) {
  const tokens = [...prompt];
  while (tokens.length < prompt.length + 12) {
    const logits = logitsAfter(tokens.at(-1)).map((logit, token) => adjust(logit, token, tokens));
    tokens.push(logits.indexOf(Math.max(...logits)));
  }
  return tokens;
}

const withoutRepeats = (logit, token, tokens) => (tokens.includes(token) ? 0 : logit);

/** Checks the 12 tokens at the end of a row. */
function expectDraws(row, options, seed) {
  for (const step of range(12)) {
    drawChecker(logitsAfter(row.at(step - 13)), options)(row.at(step - 12), seed, step);
  }
}

describe.skipIf(neighboursAreMissing())('generate()', () => {
  let folder, model, Tensor;
  beforeAll(async () => {
    const transformers = loadNeighbour('@huggingface/transformers');
    transformers.env.allowRemoteModels = false;
    ({ Tensor } = transformers);
    folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
    const generation_config = {
      do_sample: true,
      temperature: 1.7,
      top_k: 9,
      top_p: 0.8,
      pad_token_id: 0,
    };
    writeModel(folder, { files: { generation_config } });
    model = await transformers.AutoModelForCausalLM.from_pretrained(folder, { dtype: 'fp32' });
  }, 120_000);
  afterAll(() => rmSync(folder, { recursive: true }));

  async function generate(prompts, options) {
    const tensor = (ids) =>
      new Tensor('int64', BigInt64Array.from(ids, BigInt), [prompts.length, prompts[0].length]);
    const inputs = {
      input_ids: tensor(prompts.flat()),
      attention_mask: tensor(prompts.flat().fill(1)),
    };
    const output = await model.generate({ ...inputs, max_new_tokens: 12, ...options });
    return output.tolist().map((row) => row.map(Number));
  }

  test("every stage of llama.cpp's chain applies, and a config gives typical-p", async () => {
    const request = {
      dry: { multiplier: 1, allowedLength: 1, breakers: [[5]] },
      xtc: { probability: 0.5 },
      topNSigma: 2,
      frequencyPenalty: 0.1,
      penalizePrompt: true,
      order: 'llama.cpp',
      seed: 3,
    };
    const prompt = [1, 2, 1];
    const options = sampling({ ...request, generationConfig: { typical_p: 0.6 } });
    const [row] = await generate([prompt], options);
    const { draw } = follower({ ...request, typicalP: 0.6, prompt });
    expect(row).toHaveLength(15);
    for (let i = prompt.length; i < row.length; i++) draw(row[i], logitsAfter(row[i - 1]));
  });

  test('each row of a batch draws with top-p, and the options serve a second call', async () => {
    const options = sampling({ topP: 0.6, temperature: 1.5, seed: 7 });
    const rows = await generate(
      [
        [1, 2],
        [3, 4],
      ],
      options,
    );
    rows.forEach((row, r) => expectDraws(row, { topP: 0.6, temperature: 1.5 }, 7 + r));
    expect(
      await generate(
        [
          [1, 2],
          [3, 4],
        ],
        options,
      ),
    ).toEqual(rows);
  });

  test('penalties count the prompt and the output', async () => {
    const [plain] = await generate([[5]], sampling({ temperature: 0 }));
    const prompt = [plain[1], 5];
    const [row] = await generate([prompt], sampling({ temperature: 0, repetitionPenalty: 100 }));
    expect(row).toEqual(greedy(prompt, withoutRepeats));
  });

  test('calls that share their options at the same time each give what they give alone', async () => {
    const request = { seed: 7, temperature: 2, presencePenalty: 3 };
    const prompts = [[[1, 2]], [[3]], [[1, 2]]];
    const alone = [];
    for (const prompt of prompts) alone.push(await generate(prompt, sampling(request)));
    const shared = sampling(request);
    expect(await Promise.all(prompts.map((prompt) => generate(prompt, shared)))).toEqual(alone);
  });

  test("a call whose prompt is the last one's result carries it on", async () => {
    const options = sampling({ seed: 7 });
    const half = await generate([[1, 2]], { ...options, max_new_tokens: 6 });
    const [row] = await generate(half, { ...options, max_new_tokens: 6 });
    expectDraws(row, {}, 7);
  });

  test.each(['padTokenId', 'attentionMask', 'generationConfig'])(
    'left padding is no part of a prompt, given %s',
    async (name) => {
      const padding = {
        padTokenId: 0,
        attentionMask: new Tensor('int64', BigInt64Array.of(0n, 0n, 1n, 1n, 1n, 1n), [2, 3]),
        generationConfig: model.generation_config,
      };
      // The bias makes the pad token the best, until the penalty counts it.
      const request = { temperature: 0, repetitionPenalty: 1000, bias: { 0: 50 } };
      const adjust = (logit, token, tokens) => withoutRepeats(token ? logit : 50, token, tokens);
      const prompts = [
        [0, 0, 5],
        [6, 0, 7],
      ];
      expect(await generate(prompts, sampling({ ...request, [name]: padding[name] }))).toEqual([
        [0, 0, ...greedy([5], adjust)],
        greedy([6, 0, 7], adjust),
      ]);
    },
  );

  test("the model's generation config gives the defaults", async () => {
    const generationConfig = model.generation_config;
    const [plain] = await generate([[1]], sampling({ generationConfig, seed: 3, topK: null }));
    expectDraws(plain, { temperature: 1.7, topK: 9, topP: 0.8 }, 3);
    const [own] = await generate([[1]], sampling({ generationConfig, seed: 3, topK: 0 }));
    expectDraws(own, { temperature: 1.7, topP: 0.8 }, 3);
  });

  test("a config's repetition penalty applies once", async () => {
    const generation_config = { repetition_penalty: 1.1 };
    const options = sampling({ generationConfig: generation_config, temperature: 0 });
    const prompt = range(150);
    const once = (logit, token, tokens) => (tokens.includes(token) ? logit / 1.1 : logit);
    expect(await generate([prompt], { generation_config, ...options })).toEqual([
      greedy(prompt, once),
    ]);
  });

  test('each row has its own options', async () => {
    const rows = [{ topK: 3, seed: 40 }, null, { temperature: 0, repetitionPenalty: 100 }];
    const result = await generate([[1], [2], [3]], sampling({ temperature: 2, seed: 7, rows }));
    expectDraws(result[0], { temperature: 2, topK: 3 }, 40);
    expectDraws(result[1], { temperature: 2 }, 8);
    expect(result[2]).toEqual(greedy([3], withoutRepeats));
    await expect(generate([[1]], sampling({ rows }))).rejects.toThrow(/rows has 3 .* has 1/);
  });

  test('the mask follows the tokens so far', async () => {
    const allows = (token, tokens) => token % 7 === (Number(tokens.at(-1)) + 1) % 7;
    const mask = (inputIds, vocab) =>
      Uint32Array.from(
        inputIds.flatMap((row) => [...maskOf(vocab, (token) => allows(token, row))]),
      );
    const adjust = (logit, token, tokens) => (allows(token, tokens) ? logit : -Infinity);
    expect(await generate([[1], [5]], sampling({ temperature: 0, mask }))).toEqual([
      greedy([1], adjust),
      greedy([5], adjust),
    ]);
    const nothing = sampling({ mask: () => maskOf(VOCAB, () => false) });
    await expect(generate([[1]], nothing)).rejects.toThrow(/row 0 .* mask/);
  });

  test('onDraw gets the logprobs of the rows that ask', async () => {
    const draws = [];
    const rows = [{ logprobs: true, topLogprobs: 2 }, {}];
    const options = sampling({ rows, temperature: 2, onDraw: (draw) => draws.push(draw) });
    const [first, second] = await generate([[1], [2]], options);
    expect(draws).toHaveLength(12);
    draws.forEach(({ tokens, logprobs, top }, step) => {
      const wanted = referenceLogprobs(logitsAfter(first[step]));
      const best = range(VOCAB).sort((a, b) => wanted[b] - wanted[a]);
      expect([...tokens]).toEqual([first[step + 1], second[step + 1]]);
      expect([...logprobs]).toEqual([expect.closeTo(wanted[tokens[0]], 3), NaN]);
      expect([...top.tokens]).toEqual([best[0], best[1], -1, -1]);
    });
  });
});

const stepOf = (options, inputIds, data = new Float32Array(4)) =>
  options.logits_processor[0](inputIds, { data, dims: [inputIds.length, 4] }).data;

test('float16 bits, as transformers.js 3 passes them, leave the drawn token greatest as bits too', () => {
  // -2, 1, 3 and -Infinity
  const bits = Uint16Array.of(0xc000, 0x3c00, 0x4200, 0xfc00);
  expect([...stepOf(sampling({ temperature: 0 }), [[0n]], bits)]).toEqual([0, 0, 0x7c00, 0]);
});

test('a running generation that another has carried on says so', () => {
  const options = sampling({ temperature: 0 });
  const running = [[1n]];
  stepOf(options, running);
  running[0].push(0n);
  stepOf(options, structuredClone(running));
  expectCode(() => stepOf(options, running), 'ERR_INVALID_ARG_VALUE', /its own sampling/);
});

test("an attention mask must have the prompts' shape", () => {
  const options = sampling({ attentionMask: { data: [1, 1], dims: [1, 2] } });
  expectCode(() => stepOf(options, [[1n]]), 'ERR_INVALID_ARG_VALUE', /is \[1, 2\].*\[1, 1\]/);
});

test.each([
  [{ top_p: 0.9 }, 'ERR_INVALID_ARG_VALUE', /top_p/],
  [{ topP: 2 }, 'ERR_OUT_OF_RANGE', /topP/],
  [{ rows: [{}, { topP: 2 }] }, 'ERR_OUT_OF_RANGE', /topP/],
  [{ rows: [{ prompt: [] }] }, 'ERR_INVALID_ARG_VALUE', /rows\[0\].*prompt/],
  [{ rows: {} }, 'ERR_INVALID_ARG_TYPE', /rows/],
  [{ mask: new Uint32Array(1) }, 'ERR_INVALID_ARG_TYPE', /mask must be a function/],
  [{ attentionMask: [[1]] }, 'ERR_INVALID_ARG_TYPE', /attentionMask/],
  [{ padTokenId: 0.5 }, 'ERR_OUT_OF_RANGE', /padTokenId/],
  [{ generationConfig: 'config.json' }, 'ERR_INVALID_ARG_TYPE', /generationConfig/],
  [{ logprobs: true }, 'ERR_INVALID_ARG_VALUE', /onDraw/],
])('%j is refused before the model runs', (options, code, message) => {
  expectCode(() => sampling(options), code, message);
});
