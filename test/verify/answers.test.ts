import { tableFromArrays } from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { requireRight } from '../../lib/verify/answers.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { TableInput } from '../../lib/verify/reference/tables.js';

describe('a wrong result would stop a run', () => {
  const x = new Tensor(Float32Array.of(1, 9, 4));
  const [ints, floats] = [Int32Array, Float32Array].map(
    (Class) =>
      (...values) =>
        new Tensor(Class.from(values)),
  );
  const table = new TableInput(tableFromArrays({ x: x.data }));
  const judge = async (name, args, answer) => {
    const operation = OPERATIONS.get(name);
    return operation.bench.verify
      ? operation.bench.verify(answer, ...args)
      : requireRight(operation, args, answer);
  };

  test.for([
    ['argsort', [x, {}], { result: ints(0, 1, 2) }, /out of order/],
    ['argsort', [x, {}], { result: ints(0, 2, 3) }, /out of range/],
    ['lexsort', [[ints(5, 5, 5), x], {}], { result: ints(0, 1, 2) }, /rank 2 is out of order/],
    ['groupBy', [[x], {}], { order: ints(0, 2, 1), offsets: ints(0, 1, 1, 3) }, /offsets\[2\]/],
    ['topk', [x, 1, {}], { values: floats(4), indices: ints(2) }, /left out/],
    ['topk', [x, 1, {}], { values: floats(4), indices: ints(1) }, /not its index's/],
    ['sample', [x, { topP: 0.9 }], { tokens: ints(2) }, /filtered out/],
    ['sample', [x, { logprobs: true }], { tokens: ints(1), logprobs: floats(0) }, /logprobs\[0\]/],
    ['searchsorted', [floats(1, 4, 9), floats(4), {}], { result: ints(2) }, /belong at 2/],
    ['searchsorted', [floats(1, 4, 9), floats(4), {}], { result: ints(0) }, /belong at 0/],
    ['rank', [x, {}], { result: ints(1, 2, 3) }, /belong at 1/],
    ['argsortTable', [table, ['x']], { result: ints(0, 2, 2) }, /row 2 is out of order/],
    ['sortTable', [table, ['x']], { x: floats(1, 9, 4) }, /x\[1\] is 9, not 4/],
    ['cumsum', [x, {}], { result: floats(1, 10, 15) }, /result\[2\] is 15, not 14/],
    ['sort', [x, {}], { result: floats(1, 4) }, /2 elements, not 3/],
  ])('of %s, case %#', async ([name, args, answer, message]) => {
    await expect(judge(name, args, answer)).rejects.toThrow(message);
  });

  test('wherever it lies in a long one', async () => {
    const sorted = new Tensor(new Float32Array(10_000).map((_, i) => i));
    const result = new Tensor(sorted.data.with(9999, 0));
    await expect(judge('sort', [sorted, {}], { result })).rejects.toThrow(/result\[9999\]/);
  });

  test('but a float32 sum may overflow', async () => {
    const args = [floats(-3e38, -3e38), {}];
    await judge('sum', args, { result: floats(-Infinity) });
    await expect(judge('sum', args, { result: floats(Infinity) })).rejects.toThrow(/wrong answer/);
  });
});
