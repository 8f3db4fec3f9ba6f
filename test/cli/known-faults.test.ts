import { expect, test } from 'vitest';

import { knownFaults } from '../../lib/cli/doctor/known-faults.js';

test.for([
  ['6.4', '6.3', 'gfx942', [/6\.4 can hang a gfx942/, /6\.3 aborts the process/]],
  ['6.4', '6.4', 'gfx1100', [/aborts the process/]],
  ['7.2', '7.2', 'gfx942', [/7\.2 fails calls on every GPU/]],
  ['10.0', '10.0', 'gfx950', [/every GPU/]],
  [undefined, undefined, 'gfx942', []],
])('built with %s, on %s and %s', ([built, runtime, arch, faults]) => {
  expect(knownFaults({ built, runtime }, arch)).toEqual(
    faults.map((fault) => expect.stringMatching(fault)),
  );
});
