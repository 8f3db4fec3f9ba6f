// A causal language model under onnxruntime-node, from a folder in Hugging Face's layout.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import type { Tokenizer } from './text.js';

// onnxruntime-node 1.30 uses Float16Array where Node has one, but its addon can't read that class.
Reflect.deleteProperty(globalThis, 'Float16Array');

// Required, and typed as far as they are used, so that this compiles where they aren't installed.
const require = createRequire(import.meta.url);
const ort = require('onnxruntime-node') as {
  Tensor: new (type: string, data: ArrayBufferView, dims: number[]) => Tensor;
  InferenceSession: { create(path: string): Promise<Session> };
};
const tokenizers = require('@huggingface/tokenizers') as {
  Tokenizer: new (tokenizer: object, config: object) => Tokenizer;
};

interface Tensor {
  type: 'float32' | 'float16';
  data: Float32Array | Uint16Array;
  dims: number[];
}

interface Session {
  inputMetadata: { name: string; type: string; shape: (number | string)[] }[];
  run(inputs: Record<string, Tensor>): Promise<Record<string, Tensor>>;
}

interface Config {
  vocab_size: number;
  max_position_embeddings?: number;
  eos_token_id?: number | number[] | null;
}

export interface Model {
  tokenizer: Tokenizer;
  vocab: number;
  contextLength: number;
  endTokens: number[];
  /** Starts a sequence. Each call appends tokens, and gives logits as `[1, positions, vocab]`. */
  start(): (tokens: number[]) => Promise<Tensor>;
}

const row = (values: BigInt64Array): Tensor => new ort.Tensor('int64', values, [1, values.length]);

function startSequence(session: Session): ReturnType<Model['start']> {
  const cache: Record<string, Tensor> = {};
  for (const { name, type, shape } of session.inputMetadata) {
    if (!name.startsWith('past_key_values')) continue;
    // The sizes that have names are the batch and the length so far.
    const dims = shape.map((size, axis) => (typeof size === 'number' ? size : axis === 0 ? 1 : 0));
    cache[name] = new ort.Tensor(
      type,
      type === 'float16' ? Uint16Array.of() : Float32Array.of(),
      dims,
    );
  }
  const all: number[] = [];
  return async (tokens) => {
    const cached = Object.keys(cache).length > 0 ? all.length : 0;
    for (const token of tokens) all.push(token);
    const input = BigInt64Array.from(all.slice(cached), BigInt);
    // onnxruntime-node passes over the inputs that a model lacks.
    const outputs = await session.run({
      input_ids: row(input),
      position_ids: row(input.map((_, i) => BigInt(cached + i))),
      attention_mask: row(new BigInt64Array(all.length).fill(1n)),
      ...cache,
    });
    for (const name in cache) cache[name] = outputs[name.replace('past_key_values', 'present')]!;
    return outputs.logits!;
  };
}

export async function loadModel(folder: string): Promise<Model> {
  const read = (name: string): object => JSON.parse(readFileSync(join(folder, name), 'utf8'));
  const optional = (name: string): object => (existsSync(join(folder, name)) ? read(name) : {});
  const config = { ...read('config.json'), ...optional('generation_config.json') } as Config;
  const session = await ort.InferenceSession.create(join(folder, 'onnx/model.onnx'));
  return {
    tokenizer: new tokenizers.Tokenizer(read('tokenizer.json'), optional('tokenizer_config.json')),
    vocab: config.vocab_size,
    contextLength: config.max_position_embeddings ?? 2048,
    endTokens: [config.eos_token_id ?? []].flat(),
    start: () => startSequence(session),
  };
}
