// Queues one job for each Arrow file and a parent that merges, and prints the k greatest rows.
import { resolve } from 'node:path';

import { FlowProducer, QueueEvents } from 'bullmq';

import { QUEUE, type ShardJob, type Winner } from './jobs.js';

const [url, column, count, ...files] = process.argv.slice(2);
if (url === undefined || column === undefined || !/^\d+$/.test(count ?? '') || files.length === 0) {
  console.error('Usage: submit.js REDIS_URL COLUMN K SHARD.arrow…');
  process.exit(2);
}
const k = Number(count);

const connection = { url };
const events = new QueueEvents(QUEUE, { connection });
const flows = new FlowProducer({ connection });
await events.waitUntilReady();

const kept = { removeOnComplete: { age: 3600 }, removeOnFail: { age: 3600 } };
const { job, children = [] } = await flows.add({
  name: 'merge',
  queueName: QUEUE,
  data: { k },
  opts: kept,
  children: files.map((file, place) => ({
    name: 'shard',
    queueName: QUEUE,
    data: { file: resolve(file), place, column, k } satisfies ShardJob,
    opts: { ...kept, failParentOnFailure: true },
  })),
});

try {
  // A failed shard says why it failed, and its parent only that it did.
  events.setMaxListeners(0);
  await Promise.all(children.map((child) => child.job.waitUntilFinished(events)));
  console.log('row\tvalue');
  for (const { row, value } of (await job.waitUntilFinished(events)) as Winner[]) {
    console.log(`${row}\t${value}`);
  }
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
} finally {
  await Promise.all([events.close(), flows.close()]);
}
