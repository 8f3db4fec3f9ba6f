// However a process ends, it ends cleanly.
import { describe, expect, test } from 'vitest';

import { runModule } from '../support/child.js';
import { namedDevices, tooLarge } from '../support/devices.js';

describe.each(namedDevices)('on %s', (id) => {
  const length = tooLarge(2 ** 21) ? 2 ** 12 : 2 ** 21;
  const busy = `
    const device = hipsort.openDevice('${id}');
    const x = device.upload(new Float32Array(${length}).map((_, i) => -i));
    for (let i = 0; i < 5; i++) hipsort.sort(x).dispose();
    const pending = hipsort.argsort(x).download();`;

  test('a pending download keeps the process alive, and an idle device does not', () => {
    const result = runModule(`${busy} pending.then((order) => console.log(order[0]));`);
    expect(result).toEqual({ status: 0, stdout: `${length - 1}`, stderr: '' });
  });

  test('process.exit() with work queued', () => {
    expect(runModule(`${busy} process.exit(3);`)).toEqual({ status: 3, stdout: '', stderr: '' });
  });
});
