// The large packages. They are required, and typed as far as they are used, so that the server also
// compiles where they aren't installed.
import { readFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';

const require = createRequire(import.meta.url);

export interface Tensor {
  type: 'float32' | 'float16';
  data: Float32Array | Uint16Array;
  dims: number[];
}

export interface Session {
  inputMetadata: { name: string; type: string; shape: (number | string)[] }[];
  run(inputs: Record<string, Tensor>, outputs: string[]): Promise<Record<string, Tensor>>;
}

// onnxruntime-node 1.30 uses Float16Array where Node has one, but its addon can't read that class.
Reflect.deleteProperty(globalThis, 'Float16Array');

export const ort = require('onnxruntime-node') as {
  Tensor: new (type: string, data: ArrayBufferView, dims: number[]) => Tensor;
  InferenceSession: { create(path: string): Promise<Session> };
};

export interface Tokenizer {
  encode(text: string, options?: { add_special_tokens: boolean }): { ids: number[] };
  decode(tokens: number[], options: object): string;
  get_vocab(): Map<string, number>;
  get_added_tokens_decoder(): Map<number, { content: string; special: boolean }>;
}

export const tokenizers = require('@huggingface/tokenizers') as {
  Tokenizer: new (tokenizer: object, config: object) => Tokenizer;
};

export const jinja = require('@huggingface/jinja') as {
  Template: new (source: string) => { render(variables: object): string };
};

export interface Handle {
  dispose(): void;
}

export interface Matcher extends Handle {
  getNextTokenBitmask(): Promise<Int32Array>;
  acceptToken(token: number): boolean;
}

export interface Compiler {
  compileJSONSchema(schema: string, anyWhitespace: boolean, indent: number): Promise<Handle>;
}

export interface Xgrammar {
  TokenizerInfo: {
    createTokenizerInfo(
      ...args: [names: string[], kind: string, addsSpace: boolean, vocab: number, ends: number[]]
    ): Promise<Handle>;
  };
  GrammarCompiler: { createGrammarCompiler(info: Handle, caches: boolean): Promise<Compiler> };
  GrammarMatcher: { createGrammarMatcher(grammar: Handle): Promise<Matcher> };
}

/** A new instance. web-xgrammar 0.1 is CommonJS but is published as ESM, which Node refuses to load. */
export function loadXgrammar(): Xgrammar {
  const path = require.resolve('@mlc-ai/web-xgrammar');
  const module = new Module(path) as Module & { _compile(source: string, path: string): void };
  module._compile(readFileSync(path, 'utf8'), path);
  return module.exports as Xgrammar;
}
