// What is particular to graphs. The other tests run every operation under record too.
import { describe, expect, test } from 'vitest';

import { argsort, cumsum, gather, sample, sort, topk } from '../../lib/index.js';
import { expectArgsort, expectCode, expectSameBits, recordedOn } from '../support/check.js';
import { finiteFloats } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';

describe.each(namedDevices)('on %s', (_, device) => {
  test.for([
    [600, 9000],
    [3000, 700],
    [100_000, 20],
  ])('an argsort of %i rows of %i replays on new data', ([rows, width], { skip }) => {
    skip(tooLarge(rows * width));
    expectArgsort({
      data: finiteFloats(rows * width),
      dtype: 'float32',
      width,
      places: [recordedOn(device)],
    });
  });

  test('nothing runs before a launch, and `alloc` zeroes at each', () => {
    using x = device.upload(Float32Array.of(3, 1, 2));
    let zeros;
    using graph = device.record(() => {
      sort(x, { out: x });
      zeros = device.alloc('int8', [2]);
    });
    zeros.write(Int8Array.of(5, 5));
    expect([...x.downloadSync()]).toEqual([3, 1, 2]);
    using stream = device.createStream();
    graph.launch({ stream });
    expect([...x.downloadSync(), ...zeros.downloadSync()]).toEqual([1, 2, 3, 0, 0]);
    zeros.dispose();
  });

  test('it stays right after larger work, trim(), garbage collection and disposal', () => {
    const data = finiteFloats(20_000);
    const x = device.upload(data);
    let sorted;
    using graph = device.record(() => {
      using order = argsort(x);
      device.alloc('float32', [1000]);
      globalThis.gc();
      sorted = gather(x, order);
    });
    x.dispose();
    device.trim();
    using larger = device.upload(finiteFloats(40_000, 2));
    sort(larger, { out: larger });
    graph.launch();
    graph.dispose();
    expectSameBits(sorted.downloadSync(), data.toSorted());
    expectCode(() => graph.launch(), 'ERR_DISPOSED', /graph/);
    sorted.dispose();
  });

  test('host values are frozen, and resident ones are read at each launch', () => {
    const logits = finiteFloats(500);
    using x = device.upload(logits);
    using step = device.alloc('uint32', [1]);
    const topK = [300];
    let drawn;
    using graph = device.record(() => (drawn = sample(x, { topK, step, seed: 1 })));
    topK[0] = 1;
    for (const value of [0, 1, 2]) {
      step.write(Uint32Array.of(value));
      graph.launch();
      expect(drawn.tokens.downloadSync()).toEqual(
        sample(logits, { topK: 300, step: value, seed: 1 }).tokens,
      );
    }
    drawn.dispose();
  });

  test('a fault belongs to one launch, and marks only what follows from it', () => {
    using x = device.upload(Float32Array.of(3, 1, 2));
    using indices = device.upload(Int32Array.of(9));
    let sums, best;
    using graph = device.record(() => {
      using picked = gather(x, indices);
      sums = cumsum(picked);
      best = topk(x, 1);
    });
    graph.launch();
    expectCode(() => sums.downloadSync(), 'ERR_OUT_OF_RANGE', /9/);
    expect([...best.values.downloadSync()]).toEqual([3]);
    indices.write(Int32Array.of(2));
    graph.launch();
    expect([...sums.downloadSync()]).toEqual([2]);
    sums.dispose();
    best.dispose();
  });

  test('transfers and waits are refused, and leave the device working', () => {
    const data = Float32Array.of(2, 1);
    using x = device.upload(data);
    using stream = device.createStream();
    using other = device.record(() => {});
    for (const call of [
      () => device.upload(data),
      () => device.uploadAsync(data),
      () => x.write(data),
      () => x.download(),
      () => x.downloadSync(),
      () => x.to(device),
      () => device.synchronize(),
      () => device.ready(),
      () => stream.synchronize(),
      () => device.time(() => {}),
      () => device.record(() => {}),
      () => other.launch(),
    ]) {
      expectCode(() => device.record(() => void call()), 'ERR_NOT_RECORDABLE', /can't be recorded/);
    }
    expectCode(() => device.record(async () => {}), 'ERR_INVALID_ARG_TYPE', /async/);
    other.launch();
    expect([...sort(x, { out: x }).downloadSync()]).toEqual([1, 2]);
  });
});
