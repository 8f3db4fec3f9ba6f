// `hipsort worker`: does the jobs of `hipsort sort --redis` until it is stopped.
import { parseArgs } from 'node:util';

import { countFrom, loadTables, SHARED_FLAGS, sharedOptions } from './flags.js';
import { inFlags } from './messages.js';
import { onStopSignal } from './signals.js';

const USAGE = `Usage: hipsort worker --redis URL [flags]

Does the jobs of \`hipsort sort --redis\`, one at a time. Start one for each device. It needs the input
and the output's folder under the same paths as the sort. A signal lets it finish its job, and a
second ends it at once.

  --redis URL      the server, such as redis://127.0.0.1:6379, or \`env\` to read REDIS_URL
  --queue NAME     the queue (default: hipsort)
  --device ID      auto, cpu, gpu, or an id such as hip:0 (default: auto)
  --memory SIZE    the most memory for rows, such as 512M (default: 2G, or a quarter of the machine's)
  --spill-dir DIR  where the rest goes (default: beside the output)
  --lock-ms N      after this long without a sign of life, its job goes to another (default: 30000)
  --quiet          print no line for each job`;

export async function runWorker(args: string[]): Promise<number> {
  const { values: flags } = parseArgs({
    args,
    options: { ...SHARED_FLAGS, 'lock-ms': { type: 'string' } },
  });
  if (flags.help) {
    console.log(USAGE);
    return 0;
  }
  if (!flags.redis) throw new Error(`it needs --redis\n\n${USAGE}`);
  const options = {
    ...sharedOptions(flags),
    redis: flags.redis,
    lockMs: countFrom('--lock-ms', flags['lock-ms']),
    onLog: flags.quiet ? undefined : console.log,
  };
  const { startSortWorker } = await loadTables('worker');
  const worker = await startSortWorker(options).catch((error: unknown) => {
    throw inFlags(error);
  });
  onStopSignal(() => void worker.close().catch(() => {}));
  console.log(`Waiting for jobs on ${worker.device}`);
  await worker.closed;
  return 0;
}
