// Runs each operation once, and checks its result before it is timed.
import type { DeviceArray } from '../../runtime/array.js';
import type { DType } from '../../common/dtype.js';
import { argmax, argsort, cumsum, sort, sum, topk, type SumOf } from '../../ops/index.js';
import type { Resource } from '../../runtime/resource.js';
import type { DeviceLogits } from '../../ops/sampling/draw.js';
import { sample } from '../../ops/sampling/sample.js';
import { comparable, zipfOffsets, type Data } from '../operations/common/patterns.js';
import { TOP_P, type Case } from './report.js';
import { verifyArgsort, verifyDraws, verifySort, verifySums, verifyTopk } from './verify.js';

/** An operation with its output allocated and checked. */
export interface Prepared {
  owned: Resource[];
  /** What a caller would download. */
  wanted: DeviceArray;
  run: () => unknown;
  offsets?: Int32Array;
}

type Prepare = (given: Case, x: DeviceArray, values: Data) => Prepared;

function single<Out extends DeviceArray>(
  call: (out?: Out) => Out,
  verify: (result: Data) => void,
): Prepared {
  const out = call();
  verify(comparable(out.downloadSync(), out.dtype));
  return { owned: [out], wanted: out, run: () => call(out) };
}

const raggedArgsort: Prepare = (_, x, values) => {
  const offsets = zipfOffsets(x.length);
  const [flat, resident] = [x.reshape([x.length]), x.device.upload(offsets)];
  const prepared = single(
    (out?: DeviceArray<'int32'>) => argsort(flat, { offsets: resident, out }),
    (order) => {
      offsets.subarray(1).forEach((end, segment) => {
        const start = offsets[segment]!;
        const own = (order as Int32Array).subarray(start, end).map((index) => index - start);
        verifyArgsort(values.subarray(start, end), own.length, own);
      });
    },
  );
  return { ...prepared, owned: [...prepared.owned, flat, resident], offsets };
};

const sums =
  (operation: typeof sum): Prepare =>
  ({ width }, x, values) =>
    single(
      (out?: DeviceArray<SumOf<DType>>) => operation(x, { out }),
      (result) => verifySums(values, width, result),
    );

export const PREPARE: Record<string, Prepare> = {
  topk({ dtype, width, k, sorted }, x, values) {
    const out = topk(x, k!, { sorted });
    const best = {
      values: comparable(out.values.downloadSync(), dtype),
      indices: out.indices.downloadSync(),
    };
    verifyTopk(values, width, best, sorted);
    return { owned: [out], wanted: out.indices, run: () => topk(x, k!, { sorted, out }) };
  },
  argsort(given, x, values) {
    if (given.ragged) return raggedArgsort(given, x, values);
    return single(
      (out?: DeviceArray<'int32'>) => argsort(x, { out }),
      (order) => verifyArgsort(values, given.width, order as Int32Array),
    );
  },
  sort: ({ width }, x, values) =>
    single(
      (out?: DeviceArray) => sort(x, { out }),
      (sorted) => verifySort(values, width, sorted),
    ),
  sample({ width, k }, x, values) {
    const [logits, options] = [x as DeviceLogits, { topK: k ?? 0, topP: TOP_P, seed: 7 }];
    const out = sample(logits, options);
    verifyDraws(values as Float32Array, width, out.tokens.downloadSync(), k ?? width, TOP_P);
    const into = { ...options, out };
    return { owned: [out], wanted: out.tokens, run: () => sample(logits, into) };
  },
  cumsum: sums(cumsum),
  sum: sums(sum),
  argmax: ({ width }, x, values) =>
    single(
      (out?: DeviceArray<'int32'>) => argmax(x, { out }),
      (indices) => verifyTopk(values, width, { indices: indices as Int32Array }, true),
    ),
};
