// Worker threads share one device, and may be ended at any moment.
import { describe, expect, test } from 'vitest';

import { runModule } from '../support/child.js';
import { namedDevices, tooLarge } from '../support/devices.js';

/** Runs in a worker, so it can use nothing from this file. */
async function work(hipsort, id, rounds, started) {
  const device = hipsort.openDevice(id);
  const data = new Float32Array(3000).map(Math.random);
  const x = device.upload(data);
  const stream = device.createStream();
  const sampler = hipsort.createSampler({ device, vocab: data.length, slots: 1 });
  const out = hipsort.sort(x);
  const graph = device.record(() => hipsort.sort(x, { descending: true, out }));
  started();
  for (let round = 0; round < rounds; round++) {
    graph.launch({ stream });
    sampler.set(0, { temperature: 0, repetitionPenalty: 2 });
    const drawn = sampler.next(x);
    const pinned = device.hostBuffer('float32', data.length);
    const [sorted, [token]] = await Promise.all([
      out.download(pinned.data),
      drawn.tokens.download(),
    ]);
    if (sorted[0] !== data[token] || sorted[0] !== hipsort.topk(data, 1).values[0])
      throw new Error('wrong result');
    device.record(() => hipsort.sum(x).dispose()).dispose();
    for (let k = -20; k < 0; k++) {
      try {
        hipsort.topk(x, k);
      } catch {
        // A worker must also survive its end in the middle of a throw.
      }
    }
    pinned.dispose();
    drawn.dispose();
  }
}

function runWorkers(id, rounds, body) {
  const worker = `const { parentPort } = require('node:worker_threads');
    import('hipsort').then((hipsort) => (${work})(hipsort, '${id}', ${rounds}, () => parentPort.postMessage('started')));`;
  return runModule(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const start = () => new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
    ${body}
    console.log(hipsort.openDevice('${id}').memory().liveBytes);`);
}

describe.each(namedDevices)('on %s', (id) => {
  const slow = tooLarge(2 ** 21);

  test('eight workers use it at once', () => {
    const result = runWorkers(
      id,
      slow ? 3 : 200,
      `await Promise.all(Array.from({ length: 8 }, () => once(start(), 'exit')));`,
    );
    expect(result).toEqual({ status: 0, stdout: '0', stderr: '' });
  });

  test(`workers are terminated mid-work ${slow ? 8 : 200} times`, () => {
    const body = `
      await Promise.all([0, 1].map(async () => {
        for (let i = 0; i < ${slow ? 4 : 100}; i++) {
          const worker = start();
          await once(worker, 'message');
          await new Promise((resolve) => setTimeout(resolve, i % 7));
          await worker.terminate();
        }
      }));`;
    expect(runWorkers(id, Infinity, body)).toEqual({ status: 0, stdout: '0', stderr: '' });
  });

  test('a download that is queued as its worker ends writes nothing', () => {
    // The downloads wait behind a sort, so that they run after their worker's memory is freed.
    const worker = `import('hipsort').then((hipsort) => {
      const x = hipsort.openDevice('${id}').upload(new Float32Array(2 ** 15).map(Math.random));
      const few = x.slice(0, 8);
      require('node:worker_threads').parentPort.postMessage('started');
      for (;;) {
        hipsort.sort(x, { out: x });
        for (let i = 0; i < 99; i++) few.download();
      }
    });`;
    const result = runModule(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      for (let i = 0; i < 10; i++) {
        const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
        await once(worker, 'message');
        await new Promise((resolve) => setTimeout(resolve, i));
        await worker.terminate();
      }`);
    expect(result).toEqual({ status: 0, stdout: '', stderr: '' });
  });
});
