// HIPSORT_ALGORITHM=hipcub, which a device reads as it opens.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { folderOf } from '../amd/support/scratch.js';
import { simulated } from '../simulator/simulated.js';
import { runModule } from '../support/child.js';
import { gpus } from '../support/devices.js';

/** Prints the calls whose result on the GPU differs from that on typed arrays. */
const COMPARE = (id: string) => `
  import { isDeepStrictEqual } from 'node:util';
  const { argsort, openDevice, topk } = hipsort;
  const gpu = openDevice('${id}');
  const calls = {
    argsort: (x, options) => argsort(x, options),
    topk: (x, options) => topk(x, 5, options).indices,
    lengths: (x, options) => topk(x, 5, { ...options, lengths: [2, 300, 9] }).indices,
    mask: (x, options) => topk(x, 5, { ...options, mask: new Uint32Array(10).fill(6) }).indices,
  };
  const shape = [3, 300];
  const different = [Float32Array, Float64Array].flatMap((Class) => {
    const data = Class.from({ length: 900 }, (_, i) => ((i * 7919) % 211) - 99);
    const x = gpu.upload(data, { shape });
    return Object.keys(calls).filter(
      (name) => !isDeepStrictEqual([...calls[name](x, {}).downloadSync()], [...calls[name](data, { shape })]),
    );
  });
  console.log(JSON.stringify(different));`;

describe.skipIf(gpus.length === 0)('HIPSORT_ALGORITHM', () => {
  test("hipcub gives the same results, with none of hipsort's selects or sorts", () => {
    const log = join(folderOf({}), 'kernels');
    const env = { HIPSORT_ALGORITHM: 'hipcub', HIPSORT_SIMULATOR_LOG: log };
    expect(runModule(COMPARE(gpus[0].id), env)).toMatchObject({ status: 0, stdout: '[]' });
    if (!simulated) return;
    const launched = new Set(readFileSync(log, 'utf8').match(/\w+(?=Kernel)/g));
    expect(launched).toEqual(
      new Set(['encode', 'fillUp', 'repairMaskedResult', 'rowOffsets', 'shortCopy', 'writeSorted']),
    );
  });

  test('any other value is refused', () => {
    const source = `hipsort.openDevice('${gpus[0].id}')`;
    const { stderr } = runModule(source, { HIPSORT_ALGORITHM: 'cub' });
    expect(stderr).toMatch(/HIPSORT_ALGORITHM must be 'hipcub' or unset, but got 'cub'/);
  });
});
