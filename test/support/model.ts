// Tiny ONNX language models, in Hugging Face's layout, whose logits are a row of a table.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { range } from './data.js';
import { loadNeighbour } from './neighbours.js';
import { normalLogits } from './sampling.js';

export const VOCAB = 300;
const TABLE = normalLogits(VOCAB * VOCAB, 3);
const [FLOAT, INT64, FLOAT16] = [1, 7, 10];

/** The plain model's logits, which depend on the last token alone. */
export const logitsAfter = (token) => TABLE.slice(token * VOCAB, (token + 1) * VOCAB);

/** Those of the model with a cache, which depend on every token, its mask and its last position. */
export const logitsOfSequence = (tokens) =>
  logitsAfter(tokens.reduce((sum, token) => sum + token + 2, -1) % VOCAB);

const node = (opType, input, output, ints = {}) => ({
  opType,
  input,
  output: [output],
  attribute: Object.entries(ints).map(([name, i]) => ({ name, i, type: 2 })),
});

function value(name, elemType, ...sizes) {
  const dim = sizes.map((size) =>
    typeof size === 'string' ? { dimParam: size } : { dimValue: size },
  );
  return { name, type: { tensorType: { elemType, shape: { dim } } } };
}

const integers = (name, dims, ...int64Data) => ({ name, dataType: INT64, dims, int64Data });

/** Its cache holds the tokens themselves. */
function addCache(graph, type) {
  const past = 'past_key_values.0.key';
  graph.input.push(
    value('position_ids', INT64, 'batch', 'tokens'),
    value(past, type, 'batch', 1, 'past', 1),
  );
  graph.output.push(value('present.0.key', type, 'batch', 1, 'all', 1));
  graph.initializer.push(
    integers('one', [], 1),
    integers('vocab', [], VOCAB),
    integers('axes', [2], 1, 3),
  );
  graph.node.unshift(
    node('Cast', ['input_ids'], 'floats', { to: type }),
    node('Unsqueeze', ['floats', 'axes'], 'keys'),
    node('Concat', [past, 'keys'], 'present.0.key', { axis: 2 }),
    node('Cast', [past], 'earlier', { to: INT64 }),
    node('ReduceSum', ['earlier'], 'earlierSum', { keepdims: 0 }),
    node('ReduceSum', ['attention_mask'], 'length', { keepdims: 0 }),
    node('CumSum', ['input_ids', 'one'], 'sums'),
    node('Add', ['sums', 'earlierSum'], 'a'),
    node('Add', ['a', 'length'], 'b'),
    node('Add', ['b', 'position_ids'], 'c'),
    node('Mod', ['c', 'vocab'], 'rows'),
  );
}

export const END = VOCAB - 1;
/** A word that fills a socket's buffers in a few steps. */
export const LONG = END - 1;
const WORDS = [...range(LONG - 256).map((i) => ` w${i}`), 'long'.repeat(2500)];

/** The text of tokens: 256 bytes, then words, then the end. */
export const textOf = (tokens) =>
  new TextDecoder('utf-8', { ignoreBOM: true }).decode(
    Buffer.concat(tokens.map((id) => Buffer.from(id < 256 ? [id] : (WORDS[id - 256] ?? '')))),
  );

function tokenizer() {
  // A byte-level vocabulary spells the bytes that don't print with letters from U+0100 on.
  let next = 256;
  const prints = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const bytes = range(256).map((byte) => String.fromCharCode(prints(byte) ? byte : next++));
  const names = [...bytes, ...WORDS.map((word) => word.replace(' ', bytes[32])), '<end>'];
  return {
    added_tokens: [
      { id: LONG, content: names[LONG], special: false },
      { id: END, content: '<end>', special: true },
    ],
    normalizer: null,
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false },
    post_processor: null,
    decoder: { type: 'ByteLevel' },
    model: {
      type: 'BPE',
      vocab: Object.fromEntries(names.map((name, id) => [name, id])),
      merges: [],
    },
  };
}

/**
 * `files` are more JSON files, by name. The config's are added to its own fields. A `width` pads each
 * position's logits with -Infinity.
 */
export function writeModel(
  folder,
  { cache = false, half = false, width = VOCAB, files = {} } = {},
) {
  const { ModelProto } = loadNeighbour('onnx-proto').onnx;
  const type = half ? FLOAT16 : FLOAT;
  const graph = {
    name: 'table',
    node: [
      node('Gather', ['table', cache ? 'rows' : 'input_ids'], 'found'),
      node('Pad', ['found', 'pads', 'never'], 'padded'),
      node('Cast', ['padded'], 'logits', { to: type }),
    ],
    initializer: [
      { name: 'table', dataType: FLOAT, dims: [VOCAB, VOCAB], rawData: Buffer.from(TABLE.buffer) },
      integers('pads', [6], 0, 0, 0, 0, 0, width - VOCAB),
      { name: 'never', dataType: FLOAT, dims: [], floatData: [-Infinity] },
    ],
    input: [
      value('input_ids', INT64, 'batch', 'tokens'),
      value('attention_mask', INT64, 'batch', 'all'),
    ],
    output: [value('logits', type, 'batch', 'tokens', width)],
  };
  if (cache) addCache(graph, type);
  mkdirSync(join(folder, 'onnx'), { recursive: true });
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
    vocab_size: width,
    ...files['config'],
  };
  for (const [name, content] of Object.entries({ tokenizer: tokenizer(), ...files, config })) {
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(content));
  }
}
