// Start any number of these, on machines that can reach Redis and read the shards.
import { parseArgs } from 'node:util';

import { Worker, type Job } from 'bullmq';

import { mergeShards, QUEUE, rankShard, type ShardJob } from './jobs.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'lock-ms': { type: 'string', default: '30000' } },
});
const [url] = positionals;
const lockMs = Number(values['lock-ms']);
if (url === undefined || !(lockMs > 0)) {
  console.error('Usage: worker.js REDIS_URL [--lock-ms 30000]');
  process.exit(2);
}

async function work(job: Job<ShardJob>): Promise<unknown> {
  const { file, k } = job.data;
  if (job.name === 'merge') {
    return mergeShards(Object.values(await job.getChildrenValues<string>()), k);
  }
  console.log(`Ranking ${file}`);
  return rankShard(job.data).catch((error: Error) => {
    throw new Error(`${file} can't be ranked: ${error.message}`);
  });
}

// When a worker dies, its lock on the job runs out, and BullMQ gives the job to another.
const worker = new Worker(QUEUE, work, {
  connection: { url },
  lockDuration: lockMs,
  stalledInterval: lockMs,
});
worker.on('ready', () => console.log('Waiting for jobs'));
worker.on('error', (error) => console.error(error.message));
process.once('SIGTERM', () => void worker.close());
