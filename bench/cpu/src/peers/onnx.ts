import proto from 'onnx-proto';
import { InferenceSession, Tensor } from 'onnxruntime-node';

import type { Contender } from '../job.js';
import { measure } from '../measure.js';

const { ModelProto, TensorProto } = proto.onnx;
const { FLOAT, INT64 } = TensorProto.DataType;

function tensor(name: string, elemType: number): proto.onnx.IValueInfoProto {
  return { name, type: { tensorType: { elemType } } };
}

function topkModel(k: number): Uint8Array {
  return ModelProto.encode({
    irVersion: 8,
    opsetImport: [{ version: 17 }],
    graph: {
      name: 'topk',
      node: [{ opType: 'TopK', input: ['x', 'k'], output: ['values', 'indices'] }],
      initializer: [{ name: 'k', dataType: INT64, dims: [1], int64Data: [k] }],
      input: [tensor('x', FLOAT)],
      output: [tensor('values', FLOAT), tensor('indices', INT64)],
    },
  }).finish();
}

/** Top-k of float32 only. */
export const time: Contender = async ({ x, k }) => {
  const session = await InferenceSession.create(topkModel(k));
  const feeds = { x: new Tensor('float32', x as Float32Array, [1, x.length]) };
  const us = await measure(() => session.run(feeds));
  const { indices } = await session.run(feeds);
  await session.release();
  return { us, result: indices!.data as BigInt64Array };
};
