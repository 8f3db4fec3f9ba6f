// A strict program that uses the installed package. Every loader and bundler under test runs it.
import assert from 'node:assert/strict';

import { tableFromArrays } from 'apache-arrow';
import { argsortLarge, cumsum, HipsortError, openDevice, sample, sum, topk } from 'hipsort';
import { argsortTable } from 'hipsort/arrow';
import { sampling } from 'hipsort/transformers';

// A CommonJS bundle can't await at its top level.
async function main(): Promise<void> {
  const host = Float32Array.of(1, 9, 4);
  const values: Float32Array = topk(host, 2).values;
  assert.deepEqual(values, Float32Array.of(9, 4));

  const device = openDevice('cpu');
  using x = device.upload(Int8Array.of(1, 2));
  using sums = cumsum(x);
  const running: BigInt64Array = await sums.download();
  const total: BigUint64Array = sum(Uint8Array.of(1, 2));
  assert.deepEqual([...running, ...total], [1n, 3n, 3n]);

  const pinned = device.hostBuffer('int8', 2);
  assert.deepEqual([...(await x.download(pinned.data))], [1, 2]);
  pinned.dispose();
  assert.equal(pinned.data.length, 0);
  sums.dispose();
  assert.throws(() => sums.downloadSync(), HipsortError);

  // Long enough for the vector loops and the threads.
  const keys = Float32Array.from({ length: 300_000 }, (_, i) => Math.sin(i));
  const sorted = Float32Array.from(await argsortLarge(keys), (i) => keys[Number(i)]);
  assert.deepEqual(sorted, keys.toSorted());
  assert.deepEqual(topk(keys, 50).values, sorted.slice(-50).reverse());

  assert.equal(sample(host, { temperature: 0 }).tokens[0], 1);
  assert.deepEqual([...(await argsortTable(tableFromArrays({ host }), ['host']))], [0, 2, 1]);
  assert.equal(sampling({ topP: 0.9 }).do_sample, false);

  // @ts-expect-error: a misspelt option is caught before it runs.
  assert.throws(() => topk(host, 1, { large: true }), { code: 'ERR_INVALID_ARG_VALUE' });
  console.log(`passed on ${process.arch}`);
}

void main();
