// What docs/serving.md says of onnxruntime-node's `fetches`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { sample } from '../../lib/index.js';
import { namedDevices } from '../support/devices.js';
import { logitsAfter, VOCAB, writeModel } from '../support/model.js';
import { loadNeighbour, neighboursAreMissing } from '../support/neighbours.js';

test.skipIf(neighboursAreMissing()).each(namedDevices)(
  'onnxruntime-node writes logits into a host buffer of %s',
  async (_, device) => {
    const ort = loadNeighbour('onnxruntime-node');
    const folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeModel(folder);
    const session = await ort.InferenceSession.create(join(folder, 'onnx/model.onnx'));
    const row = (value) => new ort.Tensor('int64', BigInt64Array.of(BigInt(value)), [1, 1]);

    const shape = [1, 1, VOCAB];
    using buffer = device.hostBuffer('float32', VOCAB);
    using logits = buffer.view({ shape });
    const fetches = { logits: new ort.Tensor('float32', buffer.data, shape) };
    for (const token of [5, 77]) {
      await session.run({ input_ids: row(token), attention_mask: row(1) }, fetches);
      expect(buffer.data).toEqual(logitsAfter(token));
      using drawn = sample(logits, { seed: 7 });
      expect(await drawn.tokens.download()).toEqual(sample(logitsAfter(token), { seed: 7 }).tokens);
    }
  },
);
