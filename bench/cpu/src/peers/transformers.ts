// The sampler of transformers.js, from test/neighbours. It ignores top-p, so it does less than we do.
import type { Calls, Tensor } from '../harness.js';

const SOURCE = new URL(
  '../../../../test/neighbours/node_modules/@huggingface/transformers/src/',
  import.meta.url,
);

/** The package doesn't export its sampler. */
function load<T>(file: string): Promise<T> {
  return import(new URL(file, SOURCE).href) as Promise<T>;
}

type Sampler = (logits: object) => Promise<unknown>;

const tensors = await load<{ Tensor: new (...layout: unknown[]) => object }>('utils/tensor.js');
const { LogitsSampler } = await load<{ LogitsSampler: { getSampler(config: object): Sampler } }>(
  'generation/logits_sampler.js',
);

export const { version } = (await load<{ env: { version: string } }>('env.js')).env;

export const CALLS: Calls = {
  sample([x]: [Tensor], { k }) {
    if (x.rows > 1 || x.dtype !== 'float32') return undefined;
    const sampler = LogitsSampler.getSampler({ do_sample: true, top_k: k ?? 0, num_beams: 1 });
    const logits = new tensors.Tensor('float32', x.data, [x.length]);
    return { run: () => sampler(logits) };
  },
};
