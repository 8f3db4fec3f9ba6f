// Runs child.ts. A GPU fault aborts the process that caused it, and a hung kernel blocks it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

import type { BackendStatus, DeviceInfo } from '../../runtime/backends.js';
import { inPackage } from '../../runtime/package-path.js';
import type { Speed } from './speed.js';

export type Message =
  | { status: BackendStatus; devices: { info: DeviceInfo; problem: string }[] }
  | { started: string }
  | { ended: string; failure?: string }
  | { speeds: Speed[] };

export interface Outcome {
  messages: Message[];
  /** How the child ended, if not well. */
  death?: string;
}

/** Runtimes log to the standard streams, so messages have a pipe of their own. */
export const MESSAGE_PIPE = 3;

const LONGEST_SILENCE_SECONDS = 60;
const LAST_WORDS = 600;

export async function runInChild(task: 'survey' | 'check', subject: string): Promise<Outcome> {
  const script = inPackage('dist/cli/doctor/child.js');
  const child = spawn(process.execPath, [script, task, subject], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const watchdog = setTimeout(() => child.kill('SIGKILL'), LONGEST_SILENCE_SECONDS * 1000);
  let lines = '';
  child.stdio[MESSAGE_PIPE]!.on('data', (chunk) => {
    lines += String(chunk);
    watchdog.refresh();
  });
  const [stderr] = await Promise.all([text(child.stderr!), once(child, 'close')]).finally(() =>
    clearTimeout(watchdog),
  );

  const messages = lines
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line) as Message);
  if (child.exitCode === 0) return { messages };
  const how = child.killed
    ? `hung for ${LONGEST_SILENCE_SECONDS} s`
    : `ended with ${child.signalCode ?? `status ${child.exitCode}`}`;
  const said = stderr.trim().slice(-LAST_WORDS);
  return { messages, death: `the process ${how}${said && ` (${said})`}` };
}
