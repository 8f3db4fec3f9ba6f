// Starts a sort as a BullMQ flow, and watches it. The workers need nothing more from this process.
import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { codedError, messageOf } from '../../common/errors.js';
import { checkedBoolean } from '../../common/options.js';
import { totalOf } from '../../common/totals.js';
import { abortable } from '../../runtime/wait.js';
import { Temporary } from '../external/disk.js';
import type { FileRange } from '../files/input.js';
import type { SortRequest } from '../files/request.js';
import type { SortedFiles, SortFilesProgress } from '../files/results.js';
import type { InputRange } from '../files/rows.js';
import { checkedMemory, checkedPositive } from '../external/options.js';
import {
  flowsInto,
  inputInside,
  makeSharedFolder,
  newFlowId,
  obstacleAt,
  removeWork,
} from './folders.js';
import {
  inWork,
  jobIdOf,
  jobOptionsOf,
  PARTS_FOLDER,
  PLAN_FILE,
  SPILL_FOLDER,
  workFolderName,
  type Flow,
  type SortJob,
} from './jobs.js';
import { connect, type Link } from './redis.js';
import { countWorkers } from './worker-count.js';

export const FLOW_OPTIONS = ['redis', 'queue', 'parts', 'overwrite'] as const;

const POLL_MS = 100;
const RETRIES = 60;
/** A job aims at this much input. */
const JOB_BYTES = 2 ** 28;
/** Each part reads from every run, so their product must stay modest. */
const MOST_JOBS = 256;
const MOST_PARTS = 10_000;
/** So many blocks of a run fall into a part, which makes parts even to within about one in as many. */
const BLOCKS_PER_PART = 8;

type Given = Partial<Record<(typeof FLOW_OPTIONS)[number] | 'memoryBytes', unknown>>;

/** What each sort job reads. Large files are cut between their groups, and small ones are put together. */
function sharesOf(inputs: InputRange[], bytesEach: number): FileRange[][] {
  const shares: FileRange[][] = [];
  let filled = Infinity;
  for (const { source, partitions, to: groups } of inputs) {
    const { path, bytes } = source;
    const count = Math.max(1, Math.min(groups, Math.round(bytes / bytesEach)));
    const bound = (i: number): number => Math.floor((i * groups) / count);
    for (let i = 0; i < count; i++) {
      if (filled + bytes / count / 2 > bytesEach) {
        shares.push([]);
        filled = 0;
      }
      shares.at(-1)!.push({ path, partitions, from: bound(i), to: bound(i + 1) });
      filled += bytes / count;
    }
  }
  return shares;
}

function plan(
  { inputs, out, by, plan: { encoding }, limit, rows }: SortRequest,
  given: Given,
  workers: number,
): [Flow, FileRange[][]] {
  const bytes = totalOf(inputs, ({ source }) => source.bytes);
  const jobs = Math.min(MOST_JOBS, Math.max(2 * workers, 4, Math.ceil(bytes / JOB_BYTES)));
  const asked = checkedPositive('parts', given.parts ?? jobs);
  if (asked > MOST_PARTS)
    throw codedError('ERR_OUT_OF_RANGE', `parts must be at most ${MOST_PARTS}, but is ${asked}`);
  const parts = limit === Infinity ? asked : 1;
  const shares = sharesOf(inputs, bytes / jobs);
  const blockCost = Math.min(2 ** 24, (2 * bytes) / (shares.length * parts * BLOCKS_PER_PART));
  const flow: Flow = {
    id: newFlowId(out),
    out,
    overwrite: checkedBoolean('overwrite', given.overwrite ?? false),
    shares: shares.length,
    by,
    format: encoding.format,
    rows,
    parts,
    blockCost: Math.max(2 ** 12, blockCost),
  };
  if (limit < Infinity) flow.limit = limit;
  if (given.memoryBytes !== undefined) flow.memoryBytes = checkedMemory(given.memoryBytes);
  return [flow, shares];
}

async function addJobs(
  { bullmq, connection, queue }: Link,
  flow: Flow,
  shares: FileRange[][],
): Promise<void> {
  const queueName = queue.name;
  const sorts = shares.map((ranges, share) => ({
    name: 'sort',
    queueName,
    data: { flow, share, ranges } satisfies SortJob,
    opts: jobOptionsOf(flow, 'sort', share),
  }));
  const split = {
    name: 'split',
    queueName,
    data: { flow },
    opts: jobOptionsOf(flow, 'split'),
    children: sorts,
  };
  const producer = new bullmq.FlowProducer({ connection });
  try {
    await producer.add({
      name: 'publish',
      queueName,
      data: { flow },
      opts: jobOptionsOf(flow, 'publish'),
      children: [split],
    });
  } finally {
    await producer.close();
  }
}

/** Parents come before their children, so that removing a child starts no parent. */
function jobIdsOf(flow: Flow): string[] {
  const numbered = (name: 'sort' | 'merge', length: number): string[] =>
    Array.from({ length }, (_, i) => jobIdOf(flow, name, i));
  return [
    jobIdOf(flow, 'publish'),
    jobIdOf(flow, 'split'),
    ...numbered('merge', flow.parts),
    ...numbered('sort', flow.shares),
  ];
}

/** A parent says only that a child failed, and the first failure may have caused the others. */
async function failureOf({ queue }: Link, flow: Flow): Promise<Error> {
  const ids = jobIdsOf(flow).reverse();
  const states = await Promise.all(ids.map((id) => queue.getJobState(id)));
  const failed = ids.filter((_, i) => states[i] === 'failed');
  const jobs = (await Promise.all(failed.map((id) => queue.getJob(id)))).filter((job) => !!job);
  const [job] = jobs.sort((a, b) => a.finishedOn! - b.finishedOn!);
  return codedError(
    'ERR_FLOW_FAILED',
    job
      ? `a ${job.name} job failed: ${job.failedReason}`
      : 'the publish job of this sort was removed from Redis',
  );
}

/** Refuses an output that is there or is being made, before any work is done for it. */
async function requireFreeOutput(
  { queue }: Link,
  { out, overwrite }: Flow,
  inputs: string[],
): Promise<void> {
  const refusal = (why: string): Error =>
    codedError('ERR_INVALID_ARG_VALUE', `can't write ${out}: ${why}`);
  // This comes first, as such a sort may publish at any moment.
  for (const id of await flowsInto(out)) {
    const root = jobIdOf({ id }, 'publish');
    if (['completed', 'failed', 'unknown'].includes(await queue.getJobState(root))) continue;
    throw refusal(
      'it is being made by an earlier sort, which the workers will finish; ' +
        `to call that off, remove the job ${root} from the queue '${queue.name}'`,
    );
  }
  const input = overwrite && (await inputInside(out, inputs));
  const obstacle = input ? `it holds the input ${input}` : await obstacleAt(out, overwrite);
  if (obstacle) throw refusal(obstacle);
}

/** Gives the result, or else the progress. */
async function poll(link: Link, flow: Flow): Promise<SortedFiles | SortFilesProgress> {
  const { queue } = link;
  const state = await queue.getJobState(jobIdOf(flow, 'publish'));
  const [root, split] = await Promise.all([
    queue.getJob(jobIdOf(flow, 'publish')),
    queue.getJob(jobIdOf(flow, 'split')),
  ]);
  if (state === 'completed' && root) return root.returnvalue as SortedFiles;
  if (state === 'failed' || !root) throw await failureOf(link, flow);
  if (split && !split.finishedOn) {
    const { processed: done = 0 } = await split.getDependenciesCount();
    return done < flow.shares
      ? { phase: 'sort', done, total: flow.shares }
      : { phase: 'split', done: 0, total: 1 };
  }
  // The split job is a child too.
  const { processed = 1, unprocessed = 0 } = await root.getDependenciesCount();
  return { phase: 'merge', done: processed - 1, total: processed - 1 + unprocessed };
}

export async function runFlow(
  request: SortRequest,
  given: Given,
  onProgress: ((progress: SortFilesProgress) => void) | undefined,
): Promise<SortedFiles> {
  const { signal } = request;
  await using link = await connect(given, RETRIES);
  const { queue, connection, host } = link;
  const [flow, shares] = plan(request, given, await countWorkers(link));
  await requireFreeOutput(link, flow, request.paths);

  await using work = new Temporary(dirname(flow.out), workFolderName(flow));
  for (const path of [work.path, inWork(flow, PARTS_FOLDER), inWork(flow, SPILL_FOLDER)])
    await makeSharedFolder(path);
  await writeFile(inWork(flow, PLAN_FILE), JSON.stringify(request.plan));

  let hasWarned = false;
  try {
    await abortable({ signal }, () => addJobs(link, flow, shares));
    for (;;) {
      const [news, workers] = await abortable({ signal }, () =>
        Promise.all([poll(link, flow), countWorkers(link)]),
      );
      if ('files' in news) return await removeWork(flow, true).then(() => news);
      onProgress?.({ ...news, workers });
      if (workers === 0 && !onProgress && !hasWarned)
        process.emitWarning(`no hipsort worker is listening at ${host}; the sort waits for one`, {
          code: 'HIPSORT_NO_WORKER',
        });
      hasWarned = workers === 0;
      await setTimeout(POLL_MS);
    }
  } catch (error) {
    if (connection.status !== 'end') throw error;
    throw codedError(
      'ERR_FLOW_FAILED',
      `Redis at ${host} has been away for ${RETRIES} s (${messageOf(error)})`,
    );
  } finally {
    // A job that is running stays, and ends when it finds the folder gone.
    if (connection.status === 'ready')
      await Promise.allSettled(
        jobIdsOf(flow).map((id) => queue.remove(id, { removeChildren: false })),
      );
  }
}
