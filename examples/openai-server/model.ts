// A causal language model under onnxruntime-node, from a folder in Hugging Face's layout.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { chatEncoder, type ChatConfig, type ChatEncoder } from './chat.js';
import { ort, tokenizers, type Session, type Tensor, type Tokenizer } from './neighbours.js';

/** Most models compute logits for every position that they are given, so a prompt goes in chunks. */
const CHUNK_TOKENS = 128;
/** A model with no cache must take its whole context at once, which is cut to this many logits. */
const MOST_LOGITS = 2 ** 26;

interface Config {
  vocab_size: number;
  max_position_embeddings?: number;
  eos_token_id?: number | number[] | null;
}

export interface Model {
  tokenizer: Tokenizer;
  /** Whether the tokens' names spell bytes as GPT-2's do, and not as SentencePiece's. */
  isByteLevel: boolean;
  encodeChat: ChatEncoder;
  vocab: number;
  contextLength: number;
  endTokens: number[];
  /** Starts a sequence. Each call appends tokens, and gives logits as `[1, positions, vocab]`. */
  start(signal: AbortSignal): (tokens: number[]) => Promise<Tensor>;
}

const row = (values: BigInt64Array): Tensor => new ort.Tensor('int64', values, [1, values.length]);
const presentOf = (past: string): string => past.replace('past_key_values', 'present');

function emptyCache(session: Session): Record<string, Tensor> {
  const cache: Record<string, Tensor> = {};
  for (const { name, type, shape } of session.inputMetadata) {
    if (!name.startsWith('past_key_values')) continue;
    // The sizes that have names are the batch and the length so far.
    const dims = shape.map((size, axis) => (typeof size === 'number' ? size : axis === 0 ? 1 : 0));
    const data = type === 'float16' ? Uint16Array.of() : Float32Array.of();
    cache[name] = new ort.Tensor(type, data, dims);
  }
  return cache;
}

function startSequence(session: Session, signal: AbortSignal): ReturnType<Model['start']> {
  const cache = emptyCache(session);
  const pasts = Object.keys(cache);
  const all: number[] = [];
  let cached = 0;

  const runUpTo = async (end: number, wanted: string[]): Promise<Record<string, Tensor>> => {
    signal.throwIfAborted();
    const input = BigInt64Array.from(all.slice(cached, end), BigInt);
    // onnxruntime-node passes over the inputs that a model lacks.
    const inputs = {
      input_ids: row(input),
      position_ids: row(input.map((_, i) => BigInt(cached + i))),
      attention_mask: row(new BigInt64Array(end).fill(1n)),
      ...cache,
    };
    const outputs = await session.run(inputs, [...wanted, ...pasts.map(presentOf)]);
    for (const past of pasts) cache[past] = outputs[presentOf(past)]!;
    if (pasts.length > 0) cached = end;
    return outputs;
  };

  return async (tokens) => {
    for (const token of tokens) all.push(token);
    const last = all.length - 1;
    while (pasts.length > 0 && cached < last)
      await runUpTo(Math.min(cached + CHUNK_TOKENS, last), []);
    return (await runUpTo(all.length, ['logits'])).logits!;
  };
}

export async function loadModel(folder: string): Promise<Model> {
  const read = (name: string): string => readFileSync(join(folder, name), 'utf8');
  const optional = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? read(name) : undefined;
  const config = {
    ...JSON.parse(read('config.json')),
    ...JSON.parse(optional('generation_config.json') ?? '{}'),
  } as Config;
  const definition = JSON.parse(read('tokenizer.json')) as { decoder: unknown };
  const tokenizerConfig = JSON.parse(optional('tokenizer_config.json') ?? '{}') as ChatConfig;
  const tokenizer = new tokenizers.Tokenizer(definition, tokenizerConfig);
  const session = await ort.InferenceSession.create(join(folder, 'onnx/model.onnx'));
  const hasCache = Object.keys(emptyCache(session)).length > 0;
  const longest = hasCache ? Infinity : Math.floor(MOST_LOGITS / config.vocab_size);
  return {
    tokenizer,
    isByteLevel: JSON.stringify(definition.decoder).includes('ByteLevel'),
    encodeChat: chatEncoder(tokenizer, tokenizerConfig, optional('chat_template.jinja')),
    vocab: config.vocab_size,
    contextLength: Math.min(config.max_position_embeddings ?? 2048, longest),
    endTokens: [config.eos_token_id ?? []].flat(),
    start: (signal) => startSequence(session, signal),
  };
}
