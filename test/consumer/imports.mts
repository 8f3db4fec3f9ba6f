// A strict program that uses the installed package. .ci/package compiles and runs it.
import assert from 'node:assert/strict';

import { tableFromArrays } from 'apache-arrow';
import { cumsum, openDevice, sample, sum, topk } from 'hipsort';
import { argsortTable } from 'hipsort/arrow';
import { sampling } from 'hipsort/transformers';

const host = Float32Array.of(1, 9, 4);
const values: Float32Array = topk(host, 2).values;
assert.deepEqual([...values], [9, 4]);

using x = openDevice('cpu').upload(Int8Array.of(1, 2));
using sums = cumsum(x);
const running: BigInt64Array = await sums.download();
const total: BigUint64Array = sum(Uint8Array.of(1, 2));
assert.deepEqual([...running, ...total], [1n, 3n, 3n]);

assert.equal(sample(host, { temperature: 0 }).tokens[0], 1);
assert.deepEqual([...(await argsortTable(tableFromArrays({ host }), ['host']))], [0, 2, 1]);
assert.equal(sampling({ topP: 0.9 }).do_sample, false);

// @ts-expect-error: a misspelt option is caught before it runs.
assert.throws(() => topk(host, 1, { large: true }), { code: 'ERR_INVALID_ARG_VALUE' });
