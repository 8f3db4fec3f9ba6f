// The failures that a test plans reach hipsort as a real runtime's would.
import { describe, expect, test } from 'vitest';

import { openDevice, sort } from '../../lib/index.js';
import { expectCode } from '../support/check.js';
import { liveObjects, planFailure } from './controls.js';
import { simulated } from './simulated.js';

function sortedOnGpu(): number[] {
  using x = openDevice('hip').upload(Int32Array.of(3, 1, 2));
  using sorted = sort(x);
  return [...sorted.downloadSync()];
}

describe.skipIf(!simulated)('a planned failure', () => {
  test('of an allocation passes, and live allocations are counted', () => {
    const gpu = openDevice('hip');
    const before = liveObjects().allocations;
    const callOff = planFailure({ of: 'allocation', nth: 2, times: 2 });
    using first = gpu.alloc('uint8', [3 << 20]);
    expect(liveObjects().allocations).toBe(before + 1);
    expectCode(() => gpu.alloc('uint8', first.shape), 'ERR_OUT_OF_MEMORY', /memory/);
    expect(callOff()).toBe(true);
    expect(sortedOnGpu()).toEqual([1, 2, 3]);
  });

  test('that lies beyond the last call does nothing', () => {
    const callOff = planFailure({ of: 'call', nth: 1000 });
    expect(sortedOnGpu()).toEqual([1, 2, 3]);
    expect(callOff()).toBe(false);
  });

  // Last, because the device stays lost.
  test('that is sticky loses the device', () => {
    const callOff = planFailure({ of: 'call', nth: 2, sticky: true });
    expectCode(sortedOnGpu, 'ERR_DEVICE_LOST', /hipErrorIllegalAddress/);
    expect(callOff()).toBe(true);
    expectCode(sortedOnGpu, 'ERR_DEVICE_LOST', /hipErrorIllegalAddress/);
  });
});
