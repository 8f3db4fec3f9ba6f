import proto from 'onnx-proto';
import * as onnx from 'onnxruntime-node';

import { plainColumn, type Calls, type Tensor } from '../harness.js';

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

export const version = onnx.env.versions.common;

export const CALLS: Calls = {
  async topk([x, k, options]: [Tensor, number, object], { threads }) {
    const column = plainColumn(x, options);
    if (!(column instanceof Float32Array)) return undefined;
    const session = await onnx.InferenceSession.create(topkModel(k), {
      intraOpNumThreads: threads,
    });
    const feeds = { x: new onnx.Tensor('float32', column, [1, x.length]) };
    return {
      run: () => session.run(feeds),
      indices: async () => (await session.run(feeds)).indices!.data as BigInt64Array,
      dispose: () => session.release(),
    };
  },
};
