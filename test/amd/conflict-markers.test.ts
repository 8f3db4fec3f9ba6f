import { spawnSync } from 'node:child_process';

import { expect, test } from 'vitest';

import { root } from '../support/child.js';
import { folderOf } from './support/scratch.js';

test.skipIf(process.platform !== 'linux').for([
  ['Title\n=======\na << b\n', 0],
  [`${'<'.repeat(7)} HEAD\n`, 1],
  [`x\n${'>'.repeat(7)} theirs\n`, 1],
] as const)('the check of conflict markers answers %j with %i', ([text, status]) => {
  const cwd = folderOf({ 'file.txt': text });
  const command = 'git init && git add . && "$0"';
  const script = `${root}scripts/check-conflict-markers.sh`;
  expect(spawnSync('sh', ['-c', command, script], { cwd }).status).toBe(status);
});
