import { expect, test } from 'vitest';

import { openDevice } from '../../lib/index.js';
import { underSlowTool } from '../support/devices.js';

// By CPU time, which other programs can't stretch. Quadratic work would take 100 times as long.
test.skipIf(underSlowTool)('making a host buffer takes no longer when many are alive', () => {
  const cpu = openDevice('cpu');
  const microseconds = (length) => {
    const start = process.cpuUsage();
    const buffers = Array.from({ length }, () => cpu.hostBuffer('uint8', 64));
    const { user, system } = process.cpuUsage(start);
    for (const buffer of buffers) buffer.dispose();
    return user + system;
  };
  expect(microseconds(20_000)).toBeLessThan(40 * Math.max(microseconds(2000), 16_000));
});
