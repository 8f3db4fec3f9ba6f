// A large new typed array is not cleared before an operation writes it.
import { expect, test } from 'vitest';

import { cast, openDevice } from '../../lib/index.js';
import { listsOf } from '../../lib/verify/answers.js';
import { PlacedCall } from '../../lib/verify/calls.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { runModule, runNode } from '../support/child.js';

const bytesOf = (array) => Buffer.from(array.downloadSync().buffer);

// The CPU device runs the same kernels, and unlike typed arrays takes `out` in every operation.
function resultOver(junk, operation, args) {
  const place = { device: openDevice('cpu'), resident: true };
  using first = new PlacedCall(operation, args, place);
  using second = new PlacedCall(operation, args, place);
  using out = first.run();
  const arrays = listsOf(out).map(([, array]) => array);
  for (const array of arrays) {
    const data = array.downloadSync();
    Buffer.from(data.buffer).fill(junk);
    array.write(data);
  }
  second.reuse(out);
  second.run();
  return Buffer.concat(arrays.map(bytesOf));
}

test.for([...OPERATIONS].filter(([, { onHost }]) => !onHost))(
  '%s writes every byte of its result',
  async ([, operation]) => {
    for await (const { args } of operation.checks(false)) {
      const [one, other] = [0x55, 0xaa].map((junk) => resultOver(junk, operation, args));
      expect(one.equals(other)).toBe(true);
    }
  },
);

test.for([0, 1, 8, 9, 5000, 2 ** 17, 2 ** 22 + 1])(
  'a result of %i elements has a buffer of its own, which can be transferred',
  (length) => {
    const x = new Int8Array(length).fill(3);
    const result = cast(x, 'float64');
    cast(
      x.map(() => 4),
      'float64',
    );
    expect(result.buffer.byteLength).toBe(8 * length);
    const moved = structuredClone(result, { transfer: [result.buffer] });
    expect(result.length).toBe(0);
    expect(moved).toBeInstanceOf(Float64Array);
    expect(moved.length).toBe(length);
    expect(moved.every((value) => value === 3)).toBe(true);
  },
);

test('forgotten results are freed even while the event loop is busy', () => {
  const { stdout, stderr } = runModule(
    `const x = new Int32Array(2 ** 18);
    for (let call = 0; call < 1000; call++) hipsort.cast(x, 'float64');
    console.log(process.resourceUsage().maxRSS);`,
  );
  expect(stderr).toBe('');
  expect(Number(stdout) / 1024, 'MiB, of 2,000 that were allocated').toBeLessThan(600);
});

test.for(['Buffer.alloc(8)', 'Buffer.alloc(bytes + 8).subarray(8)', '{}'])(
  'a replaced Buffer.allocUnsafeSlow that gives %s is an error',
  (made) => {
    const { status, stdout } = runNode([
      '--input-type=module',
      '-e',
      `Buffer.allocUnsafeSlow = (bytes) => (bytes === 2 ** 21 ? ${made} : Buffer.alloc(bytes));
      const { cast } = await import('hipsort');
      try { cast(new Int32Array(2 ** 18), 'float64'); } catch { console.log('refused'); }`,
    ]);
    expect([status, stdout]).toEqual([0, 'refused']);
  },
);

// Only a replaced allocator runs JavaScript within a call, while that holds part of the thread's scratch.
test('a call within a call leaves the outer one its temporaries', () => {
  const { stdout, stderr } = runNode([
    '--input-type=module',
    '-e',
    `const allocate = Buffer.allocUnsafeSlow;
    let inner;
    Buffer.allocUnsafeSlow = (bytes) => (bytes === 2 ** 20 && inner(), allocate(bytes));
    const { unique } = await import('hipsort');
    const x = Float64Array.from({ length: 2 ** 17 }, (_, i) => 2 ** 17 - 1 - i);
    const counts = [];
    inner = () => counts.push(unique(new Float64Array(2 ** 17).fill(-1)).counts[0]);
    console.log(unique(x).values.every((value, i) => value === i), counts.join());`,
  ]);
  expect(stdout + stderr).toBe('true 131072');
});
