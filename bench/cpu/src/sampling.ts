import assert from 'node:assert/strict';

import { sample } from '../../../dist/index.js';
import type { Bench } from './bench.js';
import { PATTERNS } from './data.js';
import { measure } from './measure.js';
import { topkLoop } from './peers/javascript.js';

const VOCABULARY = 151_936;
const TRANSFORMERS = new URL(
  '../../../test/neighbours/node_modules/@huggingface/transformers/src/',
  import.meta.url,
);

function keptInJavaScript(logits: Float32Array<ArrayBuffer>): {
  tokens: Int32Array;
  sums: Float64Array;
} {
  const tokens = topkLoop(logits, 50);
  let total = 0;
  const sums = Float64Array.from(
    tokens,
    (token) => (total += Math.exp(logits[token]! - logits[tokens[0]!]!)),
  );
  const count = 1 + sums.findIndex((sum) => sum >= 0.9 * total);
  return { tokens: tokens.subarray(0, count), sums: sums.subarray(0, count) };
}

function drawInJavaScript(logits: Float32Array<ArrayBuffer>): number {
  const { tokens, sums } = keptInJavaScript(logits);
  const point = Math.random() * sums.at(-1)!;
  return tokens[sums.findIndex((sum) => sum > point)]!;
}

/** Its sampler isn't exported, and ignores top-p, so it does less than we do. */
async function timeTransformers(logits: Float32Array<ArrayBuffer>): Promise<number> {
  const load = <T>(file: string): Promise<T> =>
    import(new URL(file, TRANSFORMERS).href) as Promise<T>;
  type Sampler = (logits: object) => Promise<unknown>;
  const { Tensor } = await load<{ Tensor: new (...layout: unknown[]) => object }>(
    'utils/tensor.js',
  );
  const { LogitsSampler } = await load<{ LogitsSampler: { getSampler(config: object): Sampler } }>(
    'generation/logits_sampler.js',
  );
  const sampler = LogitsSampler.getSampler({ do_sample: true, top_k: 0, num_beams: 1 });
  const tensor = new Tensor('float32', logits, [logits.length]);
  return measure(() => sampler(tensor));
}

export async function sampling(bench: Bench): Promise<void> {
  const logits = PATTERNS.normal('float32', VOCABULARY) as Float32Array<ArrayBuffer>;
  const job = { op: 'sample', dtype: 'float32', rows: 1, width: VOCABULARY, threads: 1 };
  const out = sample(logits, { topK: 50, topP: 0.9 });
  assert(keptInJavaScript(logits).tokens.includes(out.tokens[0]!), 'hipsort drew a wrong token');

  const listed = await measure(() => sample(logits, { topK: 50, topP: 0.9, out }));
  const javascript = await measure(() => drawInJavaScript(logits));
  bench.add(
    { ...job, k: 50, data: 'k = 50, p = 0.9', us: listed, peers: { javascript } },
    { javascript: 8 },
  );

  const wide = await measure(() => sample(logits, { topP: 0.9, out }));
  const peers = await timeTransformers(logits).then(
    (transformers) => ({ transformers }),
    (error: unknown) => (bench.print(`Leaving out transformers.js: ${String(error)}`), {}),
  );
  bench.add({ ...job, k: 0, data: 'p = 0.9', us: wide, peers }, { transformers: 50 });
}
