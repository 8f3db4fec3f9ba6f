// The process that touches a runtime: `survey BACKEND` or `check DEVICE`.
import { writeSync } from 'node:fs';

import { surveyBackend, type BackendName } from '../../runtime/backends.js';
import { messageOf } from '../../common/errors.js';
import { openDevice } from '../../runtime/open.js';
import { stepsFor } from './checks.js';
import { MESSAGE_PIPE, type Message } from './isolate.js';
import { timedJobs } from './speed.js';

/** Written at once, since the next call may never return. */
function send(message: Message): void {
  writeSync(MESSAGE_PIPE, `${JSON.stringify(message)}\n`);
}

async function attempt(name: string, check: () => unknown): Promise<boolean> {
  send({ started: name });
  try {
    await check();
    send({ ended: name });
    return true;
  } catch (error) {
    send({ ended: name, failure: messageOf(error) });
    return false;
  }
}

const [task, subject] = process.argv.slice(2) as [string, string];
if (task === 'survey') {
  const { status, candidates } = surveyBackend(subject as BackendName);
  send({ status, devices: candidates.map(({ info, problem }) => ({ info, problem })) });
} else if (await attempt('opening the device', () => openDevice(subject))) {
  const device = openDevice(subject);
  let allRight = true;
  for await (const { name, run } of stepsFor(device))
    allRight = (await attempt(name, run)) && allRight;
  // The speed of wrong answers says nothing.
  for (const [name, time] of allRight ? timedJobs(device) : []) {
    await attempt(name, async () => send({ speeds: await time() }));
  }
}
