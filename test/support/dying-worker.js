// Preloaded into a worker, it kills that when a job has written a file and is about to name it. The
// folder HIPSORT_TEST_DEATHS has an empty file for each phase in which one worker is to die.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';

const PHASES = { sort: /keys\.arrow$/, split: /model\.arrow$/, merge: /part-00002/ };

function dieOnceIn(phase) {
  try {
    fs.unlinkSync(join(process.env.HIPSORT_TEST_DEATHS, phase));
  } catch {
    return;
  }
  fs.writeSync(2, `dying in ${phase}\n`);
  process.kill(process.pid, 'SIGKILL');
}

const { rename } = fs.promises;
fs.promises.rename = async (from, to) => {
  for (const [phase, pattern] of Object.entries(PHASES)) if (pattern.test(to)) dieOnceIn(phase);
  await rename(from, to);
  // The worst moment of the last phase is when the output is there, and the job isn't handed in.
  if (from.endsWith('parts')) dieOnceIn('publish');
};
syncBuiltinESMExports();
