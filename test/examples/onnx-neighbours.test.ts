// What docs/serving.md says of onnxruntime-node's `fetches`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { sample } from '../../lib/index.js';
import { namedDevices } from '../support/devices.js';
import { logitsOfSequence, VOCAB, writeModel } from '../support/model.js';
import { loadNeighbour, neighboursAreMissing } from '../support/neighbours.js';

test.skipIf(neighboursAreMissing()).each(namedDevices)(
  'onnxruntime-node writes logits into a host buffer of %s',
  async (_, device) => {
    const ort = loadNeighbour('onnxruntime-node');
    const folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeModel(folder, { cache: true });
    const session = await ort.InferenceSession.create(join(folder, 'onnx/model.onnx'));
    const row = (value) => new ort.Tensor('int64', BigInt64Array.of(BigInt(value)), [1, 1]);

    const shape = [1, 1, VOCAB];
    using buffer = device.hostBuffer('float32', VOCAB);
    using logits = buffer.view({ shape });
    const fetches = {
      logits: new ort.Tensor('float32', buffer.data, shape),
      'present.0.key': null,
    };
    const feeds = {
      attention_mask: row(1),
      position_ids: row(0),
      'past_key_values.0.key': new ort.Tensor('float32', Float32Array.of(), [1, 1, 0, 1]),
    };
    for (const token of [5, 77]) {
      const outputs = await session.run({ ...feeds, input_ids: row(token) }, fetches);
      expect([...outputs['present.0.key'].data]).toEqual([token]);
      expect(buffer.data).toEqual(logitsOfSequence([token]));
      using drawn = sample(logits, { seed: 7 });
      expect(await drawn.tokens.download()).toEqual(
        sample(logitsOfSequence([token]), { seed: 7 }).tokens,
      );
    }
    const flat = { logits: new ort.Tensor('float32', buffer.data, [VOCAB]) };
    await expect(session.run({ ...feeds, input_ids: row(5) }, flat)).rejects.toThrow(/rank|shape/i);
  },
);
