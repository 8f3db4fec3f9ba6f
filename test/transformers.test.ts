// Through the real package's generate(), on a model whose logits are a table's row for the last token.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { sampling } from '../lib/adapters/transformers/index.js';
import { expectCode } from './support/check.js';
import { range } from './support/data.js';
import { loadNeighbour, neighboursAreMissing } from './support/neighbours.js';
import { drawChecker, normalLogits } from './support/sampling.js';

const VOCAB = 300;
const TABLE = normalLogits(VOCAB * VOCAB, 3);
const logitsAfter = (token) => TABLE.slice(token * VOCAB, (token + 1) * VOCAB);

function writeModel(folder) {
  const { ModelProto } = loadNeighbour('onnx-proto').onnx;
  const [FLOAT, INT64] = [1, 7];
  const value = (name, elemType, ...sizes) => ({
    name,
    type: {
      tensorType: {
        elemType,
        shape: { dim: [{ dimParam: 'batch' }, { dimParam: 'tokens' }, ...sizes] },
      },
    },
  });
  const graph = {
    name: 'bigram',
    node: [{ opType: 'Gather', input: ['table', 'input_ids'], output: ['logits'] }],
    initializer: [
      { name: 'table', dataType: FLOAT, dims: [VOCAB, VOCAB], rawData: Buffer.from(TABLE.buffer) },
    ],
    input: [value('input_ids', INT64), value('attention_mask', INT64)],
    output: [value('logits', FLOAT, { dimValue: VOCAB })],
  };
  mkdirSync(join(folder, 'onnx'));
  writeFileSync(
    join(folder, 'onnx/model.onnx'),
    ModelProto.encode({ irVersion: 8, opsetImport: [{ version: 13 }], graph }).finish(),
  );
  const config = {
    model_type: 'llama',
    num_hidden_layers: 0,
    num_attention_heads: 1,
    num_key_value_heads: 1,
    hidden_size: 1,
    vocab_size: VOCAB,
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
}

describe.skipIf(neighboursAreMissing())('generate()', () => {
  let folder, model, Tensor;
  beforeAll(async () => {
    const transformers = loadNeighbour('@huggingface/transformers');
    transformers.env.allowRemoteModels = false;
    ({ Tensor } = transformers);
    folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
    writeModel(folder);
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

  test('each row of a batch draws with top-p, and the options serve a second call', async () => {
    const options = sampling({ topP: 0.6, temperature: 1.5, seed: 7 });
    const rows = await generate(
      [
        [1, 2],
        [3, 4],
      ],
      options,
    );
    rows.forEach((row, r) => {
      for (const step of range(12)) {
        drawChecker(logitsAfter(row[step + 1]), { topP: 0.6, temperature: 1.5 })(
          row[step + 2],
          7 + r,
          step,
        );
      }
    });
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
    const wanted = [...prompt];
    while (wanted.length < row.length) {
      const logits = logitsAfter(wanted.at(-1)).map((logit, token) =>
        wanted.includes(token) ? 0 : logit,
      );
      wanted.push(logits.indexOf(Math.max(...logits)));
    }
    expect(row).toEqual(wanted);
  });
});

test('bad options are refused before the model runs', () => {
  expectCode(() => sampling({ top_p: 0.9 }), 'ERR_INVALID_ARG_VALUE', /top_p/);
  expectCode(() => sampling({ topP: 2 }), 'ERR_OUT_OF_RANGE', /topP/);
});
