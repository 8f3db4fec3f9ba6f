import { expect, test } from 'vitest';

import manifest from '../../package.json' with { type: 'json' };
import { runCommand } from '../support/child.js';

test('--version prints the version of the package', () => {
  expect(runCommand(['--version'])).toEqual({ status: 0, stdout: manifest.version, stderr: '' });
});

test.for([
  [['-h'], 'Usage: hipsort <command>'],
  [['bench', '-h'], 'Usage: hipsort bench'],
  [['doctor', '--help'], 'Usage: hipsort doctor'],
  [['sort', '--help'], 'Usage: hipsort sort'],
  [['worker', '--help'], 'Usage: hipsort worker'],
])('%j prints its usage', ([args, usage]) => {
  expect(runCommand(args)).toMatchObject({ status: 0, stdout: expect.stringContaining(usage) });
});

test('an unknown command fails with the usage', () => {
  expect(runCommand(['shuffle'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Usage'),
  });
});
