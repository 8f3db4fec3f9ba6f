// The process that touches a runtime: `survey BACKEND` or `check DEVICE`.
import { writeSync } from 'node:fs';

import { surveyBackend, type BackendName } from '../../runtime/backends.js';
import { messageOf } from '../../common/errors.js';
import { openDevice } from '../../runtime/open.js';
import { checksFor } from './checks.js';
import { MESSAGE_PIPE, type Message } from './isolate.js';

/** Written at once, since the next call may never return. */
function send(message: Message): void {
  writeSync(MESSAGE_PIPE, `${JSON.stringify(message)}\n`);
}

function attempt(name: string, check: () => unknown): boolean {
  send({ started: name });
  try {
    check();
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
} else if (attempt('opening the device', () => openDevice(subject))) {
  for (const { name, run } of checksFor(openDevice(subject))) attempt(name, run);
}
