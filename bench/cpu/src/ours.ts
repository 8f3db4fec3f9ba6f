import { cpuAddon } from '../../../dist/runtime/addon.js';
import { argsort, sort, topk } from '../../../dist/index.js';
import type { Contender, Job } from './job.js';
import { measure } from './measure.js';

/** The plain call, which allocates its result. */
export function callFor({ op, k }: Job): (x: Job['x']) => ArrayLike<number | bigint> {
  if (op === 'topk') return (x) => topk(x, k).indices;
  return op === 'sort' ? (x) => sort(x) : (x) => argsort(x);
}

export const hipsort: Contender = async (job) => {
  const call = callFor(job);
  return { result: call(job.x), us: await measure(() => call(job.x)) };
};

/** `sort` into an array that exists already, as a peer that sorts in place has. */
export const sortInto: Contender = async ({ x }) => {
  const out = x.slice();
  return { us: await measure(() => sort(x, { out })), result: out };
};

/** `topk` into an earlier result, as a decoding loop would call it. */
export const topkInto: Contender = async ({ x, k }) => {
  const out = topk(x, k);
  return { us: await measure(() => topk(x, k, { out })), result: out.indices };
};

/** A vectorised loop that reads the input once, on as many threads as top-k would use. */
export const floor: Contender = async ({ x }) => {
  const sink = new Uint32Array(1);
  const { readOnce } = cpuAddon();
  return { us: await measure(() => readOnce(x, undefined, undefined, undefined, sink, undefined)) };
};
