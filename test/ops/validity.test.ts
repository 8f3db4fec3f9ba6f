// Where nulls and padding come from, how they move between arrays, and what refuses them.
import { Int32, Float64, makeTable, vectorFromArray } from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import {
  argsort,
  cast,
  compare,
  createSampler,
  cumsum,
  gather,
  groupBy,
  mean,
  nearest,
  nonzero,
  openDevice,
  quantile,
  sample,
  sort,
  sum,
  take,
  tokenLogprobs,
  topk,
  unique,
  validity,
} from '../../lib/index.js';
import { takeTable, uploadColumn } from '../../lib/tables/index.js';
import { expectCode } from '../support/check.js';
import { finiteFloats, range } from '../support/data.js';
import { namedDevices } from '../support/devices.js';
import { statesOf } from '../support/model-operations.js';

const list = (array) => Array.from(array.downloadSync?.() ?? array, Number);

/** The elements, with null for each that doesn't count. */
function counting(array) {
  const states = statesOf(array);
  return list(array).map((value, i) => (states[i] ? null : value));
}

const above = (x, limit) => nonzero(compare(x, '>', limit));

describe.each(namedDevices)('on %s', (_, device) => {
  const column = async (values, type = new Int32()) =>
    (await uploadColumn(vectorFromArray(values, type), { device })).values;

  test("a column's nulls are skipped, and are a group of their own", async () => {
    const x = await column([10, null, null, null, 20, 30], new Float64());
    expect(list(quantile(x, 0.5))).toEqual([20]);
    expect(list(x)).toEqual([10, 0, 0, 0, 20, 30]);
    expect(list(validity(x))).toEqual([0b110001]);
    const groups = await groupBy([await column([0, null, 0, 1])]).fit();
    expect([groups.counts, groups.first].map(list)).toEqual([
      [2, 1, 1],
      [0, 3, 1],
    ]);
  });

  test("a column's mask is a copy, and its null codes index nothing", async () => {
    const { values, mask } = await uploadColumn(vectorFromArray(['b', null, 'a']), { device });
    mask.write(Uint32Array.of(7));
    mask.dispose();
    expect(list(values)).toEqual([1, 2, 0]);
    const table = device.upload(Int32Array.of(5, 6, 7, 8), { shape: [2, 2] });
    expect(counting(gather(table.reshape([4]).slice(0, 2), values))).toEqual([6, null, 5]);
    expect(counting(take(table, values))).toEqual([7, 8, null, null, 5, 6]);
    // An index that counts is still checked.
    await expect(gather(table.reshape([4]).slice(0, 1), values).download()).rejects.toThrow(
      /one was 1/,
    );
  });

  test('a filter gives one answer on typed arrays, and with or without fit()', async () => {
    expect(
      list(
        mean(
          gather(...((x) => [x, above(x, 4).indices])(device.upload(Int32Array.of(5, 5, 5, 3, 9)))),
        ),
      ),
    ).toEqual([6]);
    const [values, keys] = [
      Float64Array.from(finiteFloats(3000)),
      Int8Array.from(range(3000), (i) => i % 7),
    ];
    const answers = async (x, by, settle) => {
      const { indices } = await settle(above(x, 0.5));
      const kept = gather(x, indices);
      const groups = await settle(groupBy([gather(by, indices)]));
      const grouped = gather(kept, groups.order);
      const medians = quantile(grouped, 0.5, { offsets: groups.offsets });
      const best = topk(grouped, 2, { offsets: groups.offsets }).values;
      const shape = [best.length / 2, 2];
      return [
        quantile(kept, [0, 0.5]),
        topk(kept, 2, { largest: false }).indices,
        quantile(medians, 0),
        quantile(sum(best, { shape }), 0),
        mean(cast(medians, 'int32')),
        mean(groups.counts),
        mean(argsort(kept)),
        quantile(cumsum((await settle(unique(gather(by, indices)))).counts), 0.5),
      ].map(list);
    };
    const wanted = await answers(values, keys, (result) => result);
    const resident = [device.upload(values), device.upload(keys)];
    expect(await answers(...resident, (result) => result)).toEqual(wanted);
    expect(await answers(...resident, (result) => result.fit())).toEqual(wanted);
  });

  test('the running sum of padded counts serves as offsets', () => {
    const x = device.upload(Int32Array.of(4, 4, 7, 9, 9));
    const offsets = device.alloc('int64', [6]);
    cumsum(unique(x).counts, { out: offsets.slice(1) });
    expect(counting(sum(x, { offsets }))).toEqual([8, 7, 18, null, null]);
  });

  test('write, out, to and views pass the state on, and the host resets it', async () => {
    const x = await column([3, null, 1, null, 2]);
    const joined = device.alloc('int32', [70]);
    const view = joined.slice(29, 41);
    joined.write(x, 30);
    joined.write(x.slice(1), 36);
    expect(counting(view)).toEqual([0, 3, null, 1, null, 2, 0, null, 1, null, 2, 0]);
    view.write(Int32Array.of(8, 9), 2);
    joined.write(joined.slice(30, 40), 31);
    const now = [0, 3, 3, 8, 9, null, 2, 0, null, 1, null, 2];
    for (const target of [device, openDevice('cpu')])
      expect(counting(view.to(target))).toEqual(now);
    sort(x, { out: x });
    expect(counting(x)).toEqual([1, 2, 3, null, null]);
    sort(device.alloc('int32', [5]), { out: x });
    expect(counting(x)).toEqual([0, 0, 0, 0, 0]);
    const padded = unique(x).values.to(openDevice('cpu'));
    expect(list(groupBy([padded]).count)).toEqual([1]);
  });

  test('a column can be joined from many chunks', async () => {
    const [chunk, joined] = [await column([1, null, 2]), device.alloc('int32', [160])];
    for (const at of range(40, 0, 4)) joined.write(chunk, at);
    // The first read merges the chunks' masks, and the second uses that.
    expect([mean(joined), mean(joined)].map(list)).toEqual([[1], [1]]);
    for (const at of range(40, 1, 4)) joined.write(chunk, at);
    joined.write(joined.slice(0, 159), 1);
    expect(counting(joined)).toEqual([
      1,
      ...range(40)
        .flatMap(() => [1, 1, null, 2])
        .slice(0, -1),
    ]);
  });

  test('a graph reads the state at each launch, and its results keep theirs', async () => {
    const [x, y] = [device.upload(Int32Array.of(1, 2, 6)), device.upload(Int32Array.of(7, 8, 9))];
    const spare = device.alloc('int32', [3]);
    let average;
    using graph = device.record(() => {
      average = mean(x);
      spare.write(x);
      x.write(y);
      y.write(spare);
    });
    using stream = device.createStream();
    const launch = (options) => (graph.launch(options), list(average)[0]);
    expect(launch()).toBe(3);
    x.write(await column([null, 2, 4]));
    y.write(await column([5, 7, null]));
    expect(launch({ stream })).toBe(3);
    const copy = cast(x, 'int64');
    expect([launch(), launch({ stream }), launch()]).toEqual([6, 3, 6]);
    expect(counting(copy)).toEqual([5, 7, null]);
    x.write(Int32Array.of(0, 0, 3));
    expect([launch(), launch()]).toEqual([1, 6]);
  });

  test('fit() leaves alone what has been written since it began', async () => {
    const x = device.upload(Int32Array.of(1, 2, 3));
    const result = unique(x);
    const fitting = result.fit();
    unique(device.alloc('int32', [3]), { out: result });
    expect(counting((await fitting).values)).toEqual([0, null, null]);
  });

  test("an element that doesn't count fails no cast and no sum", async () => {
    const x = await column([1, null]);
    const huge = gather(device.upload(BigInt64Array.of(2n ** 63n - 1n, 5n)), x);
    expect(counting(cast(huge, 'int8'))).toEqual([5, null]);
    expect([sum(huge), cumsum(huge)].map(list)).toEqual([[5], [5, 5]]);
  });

  test('other calls refuse them, and name the way out', async () => {
    const logits = device.upload(finiteFloats(40), { shape: [4, 10] });
    const rows = nonzero(device.upload(Uint32Array.of(0b101)), { size: 4 });
    const chosen = take(logits, rows.indices);
    using sampler = createSampler({ device, vocab: 10, slots: 4 });
    const calls = [
      (x) => sample(x, { temperature: 0 }),
      (x) => nearest(x, new Float32Array(10), 1),
      (x) => tokenLogprobs(x, Array(x.shape[0]).fill(0)),
      (x) => sampler.next(x),
    ];
    for (const call of calls) {
      expectCode(() => call(chosen), 'ERR_INVALID_ARG_VALUE', /may hold padding.*fit\(\)/);
      expectCode(() => device.record(() => call(chosen)), 'ERR_INVALID_ARG_VALUE', /padding/);
    }
    const fitted = take(logits, (await rows.fit()).indices);
    expect(calls[0](fitted).tokens.length).toBe(2);

    const nullable = await column([0, null, 2, 3]);
    expectCode(
      () => sum(nullable, { offsets: nullable }),
      'ERR_INVALID_ARG_VALUE',
      /offsets may hold nulls/,
    );
    using graph = device.record(() => calls[0](logits));
    logits.write(cast(nullable, 'float32'));
    expectCode(() => graph.launch(), 'ERR_INVALID_ARG_VALUE', /logits may hold nulls/);
    logits.write(new Float32Array(4));
    graph.launch();

    const table = makeTable({ a: Int32Array.of(5, 6, 7, 8) });
    await expect(takeTable(table, nullable)).rejects.toThrow(/indices holds nulls or padding/);
    const kept = gather(nullable, (await nonzero(validity(nullable)).fit()).indices);
    expect([...(await takeTable(table, kept)).getChild('a')]).toEqual([5, 7, 8]);
  });
});
