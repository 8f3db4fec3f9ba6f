// Starts a sort as a BullMQ flow, and watches it. The workers need nothing more from this process.
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { codedError, messageOf } from '../../common/errors.js';
import { totalOf } from '../../common/totals.js';
import { abortable } from '../../runtime/wait.js';
import { randomName, Temporary } from '../external/disk.js';
import type { Inputs, FileRange } from '../files/input.js';
import { PLAIN, writeChunks } from '../files/output.js';
import type { Request } from '../files/request.js';
import type { SortedFiles, SortFilesProgress } from '../files/results.js';
import { checkedMemory, checkedPositive } from '../external/options.js';
import {
  inWork,
  jobIdOf,
  jobOptionsOf,
  PARTS_FOLDER,
  SCHEMA_FILE,
  workFolderName,
  type Flow,
  type SortJob,
} from './jobs.js';
import { connect, type Link } from './redis.js';

export const FLOW_OPTIONS = ['redis', 'queue', 'parts'] as const;

const POLL_MS = 100;
/** Counting workers lists all of Redis' clients, so it is done less often. */
const POLLS_PER_COUNT = 10;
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
function sharesOf({ files }: Inputs, bytesEach: number): FileRange[][] {
  const shares: FileRange[][] = [];
  let filled = Infinity;
  for (const { path, to: groups, bytes } of files) {
    const count = Math.max(1, Math.min(groups, Math.round(bytes / bytesEach)));
    const bound = (i: number): number => Math.floor((i * groups) / count);
    for (let i = 0; i < count; i++) {
      if (filled + bytes / count / 2 > bytesEach) {
        shares.push([]);
        filled = 0;
      }
      shares.at(-1)!.push({ path, from: bound(i), to: bound(i + 1) });
      filled += bytes / count;
    }
  }
  return shares;
}

function plan(
  { inputs, out, by, encoding, limit }: Request,
  given: Given,
  workers: number,
): [Flow, FileRange[][]] {
  const bytes = totalOf(inputs.files, (file) => file.bytes);
  const jobs = Math.min(MOST_JOBS, Math.max(2 * workers, 4, Math.ceil(bytes / JOB_BYTES)));
  const asked = checkedPositive('parts', given.parts ?? jobs);
  if (asked > MOST_PARTS)
    throw codedError('ERR_OUT_OF_RANGE', `parts must be at most ${MOST_PARTS}, but is ${asked}`);
  const parts = limit === Infinity ? asked : 1;
  const shares = sharesOf(inputs, bytes / jobs);
  const blockCost = Math.min(2 ** 24, (2 * bytes) / (shares.length * parts * BLOCKS_PER_PART));
  const flow: Flow = {
    id: randomName(),
    out,
    by,
    encoding,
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
function jobIdsOf(flow: Flow, sorts: number): string[] {
  const numbered = (name: 'sort' | 'merge', length: number): string[] =>
    Array.from({ length }, (_, i) => jobIdOf(flow, name, i));
  return [
    jobIdOf(flow, 'publish'),
    jobIdOf(flow, 'split'),
    ...numbered('merge', flow.parts),
    ...numbered('sort', sorts),
  ];
}

/** A parent says only that a child failed, so the lowest job that has failed is asked. */
async function failureOf({ queue }: Link, ids: string[]): Promise<Error> {
  for (const id of ids.toReversed()) {
    if ((await queue.getJobState(id)) !== 'failed') continue;
    const job = await queue.getJob(id);
    return codedError('ERR_FLOW_FAILED', `a ${job?.name} job failed: ${job?.failedReason}`);
  }
  return codedError('ERR_FLOW_FAILED', 'the jobs of this sort are gone from Redis');
}

/** Gives the result, or else the progress. */
async function poll(
  link: Link,
  flow: Flow,
  sorts: number,
): Promise<SortedFiles | SortFilesProgress> {
  const { queue } = link;
  const state = await queue.getJobState(jobIdOf(flow, 'publish'));
  const [root, split] = await Promise.all([
    queue.getJob(jobIdOf(flow, 'publish')),
    queue.getJob(jobIdOf(flow, 'split')),
  ]);
  if (state === 'completed' && root) return root.returnvalue as SortedFiles;
  if (state === 'failed' || !root) throw await failureOf(link, jobIdsOf(flow, sorts));
  if (split && !split.finishedOn) {
    const { processed: done = 0 } = await split.getDependenciesCount();
    return done < sorts
      ? { phase: 'sort', done, total: sorts }
      : { phase: 'split', done: 0, total: 1 };
  }
  // The split job is a child too.
  const { processed = 1, unprocessed = 0 } = await root.getDependenciesCount();
  return { phase: 'merge', done: processed - 1, total: processed - 1 + unprocessed };
}

export async function runFlow(
  request: Request,
  given: Given,
  onProgress: ((progress: SortFilesProgress) => void) | undefined,
): Promise<SortedFiles> {
  const { signal } = request;
  await using link = await connect(given, RETRIES);
  const { queue, connection, host } = link;
  let workers = await queue.getWorkersCount();
  const [flow, shares] = plan(request, given, workers);

  await using work = new Temporary(dirname(flow.out), workFolderName(flow));
  await mkdir(work.path);
  await mkdir(inWork(flow, PARTS_FOLDER));
  await writeChunks([], {
    path: inWork(flow, SCHEMA_FILE),
    columns: request.inputs,
    encoding: PLAIN,
  });

  let hasWarned = false;
  try {
    await abortable({ signal }, () => addJobs(link, flow, shares));
    for (let polls = 1; ; polls++) {
      const news = await abortable({ signal }, async () => {
        if (polls % POLLS_PER_COUNT === 0) workers = await queue.getWorkersCount();
        return poll(link, flow, shares.length);
      });
      if ('files' in news) return news;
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
        jobIdsOf(flow, shares.length).map((id) => queue.remove(id, { removeChildren: false })),
      );
  }
}
