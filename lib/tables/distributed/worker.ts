// A BullMQ worker for the jobs of a sort. BullMQ hands them out, and again if one fails or its worker dies.
import { access, constants } from 'node:fs/promises';
import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';

import type { Job, Queue } from 'bullmq';

import { codedError, codeOf, FileSortError, HipsortError, messageOf } from '../../common/errors.js';
import { checkedListener, knownOptions } from '../../common/options.js';
import {
  checkedPositive,
  resourcesFrom,
  SPILL_OPTIONS,
  type SpillOptions,
} from '../external/options.js';
import type { SorterSettings } from '../external/sorter.js';
import { removeWork } from './folders.js';
import {
  inWork,
  jobIdOf,
  jobOptionsOf,
  SPILL_FOLDER,
  type Flow,
  type Merged,
  type MergeJob,
  type Sorted,
  type SortJob,
  type Split,
} from './jobs.js';
import { connect } from './redis.js';
import { checkedResult, mergePart, publish, sortShare, splitRuns } from './steps.js';
import { startHeartbeat } from './worker-count.js';

/** How often a job may lose its worker before it is taken for the cause. */
const MOST_STALLS = 5;
/** The progress of a publish job that has checked its parts. */
const RENAMING = 'renaming';

/** Options of {@link startSortWorker}. Without a `spillDirectory`, it spills to the shared folder. */
export interface SortWorkerOptions extends SpillOptions {
  /** The URL of a Redis server, or `'env'` for that in `REDIS_URL`. */
  redis: string;
  /** The name of the BullMQ queue. The default is `'hipsort'`. */
  queue?: string | undefined;
  /** After this long without a sign of life, its job goes to another worker. The default is 30,000. */
  lockMs?: number | undefined;
  /** Gets a line when a job starts, ends or fails, and when Redis fails. */
  onLog?: ((line: string) => void) | undefined;
}

/** What {@link startSortWorker} gives. */
export interface SortWorker extends AsyncDisposable {
  /** The id of its device. */
  readonly device: string;
  /** Fulfils after `close()`. It rejects if the device is lost, which ends the worker. */
  readonly closed: Promise<void>;
  /** Finishes the job in hand, and disconnects. */
  close(): Promise<void>;
}

function isFlow(flow: Flow | undefined): flow is Flow {
  return flow !== undefined && /^\w+$/.test(flow.id);
}

async function childResults<T>(job: Job): Promise<T[]> {
  return Object.values(await job.getChildrenValues<T>());
}

async function split(job: Job, flow: Flow, queue: Queue, settings: SorterSettings): Promise<Split> {
  const sorted = await childResults<Sorted>(job);
  const merges = await splitRuns(flow, sorted, settings);
  const parent = { id: jobIdOf(flow, 'publish'), queue: queue.qualifiedName };
  await queue.addBulk(
    merges.map((data) => ({
      name: 'merge',
      data,
      opts: { ...jobOptionsOf(flow, 'merge', data.part), parent },
    })),
  );
  return {
    parts: merges.length,
    devices: [...new Set(sorted.map(({ device }) => device))],
  };
}

async function perform(
  job: Job,
  flow: Flow,
  queue: Queue,
  settings: SorterSettings,
): Promise<unknown> {
  if (job.name === 'publish') {
    const result = checkedResult(flow, await childResults<Split | Merged>(job));
    await publish(flow, result, job.progress === RENAMING, () => job.updateProgress(RENAMING));
    return result;
  }
  await access(inWork(flow), constants.W_OK).catch((error: unknown) => {
    throw new Error(
      codeOf(error) === 'ENOENT'
        ? `${hostname()} can't see ${inWork(flow)}; workers need the input and the output's folder under the same paths`
        : `the worker on ${hostname()} may not write to ${inWork(flow)}; for a worker of another user, ` +
            "the output's parent folder must let it write, and must not be sticky as /tmp is",
    );
  });
  if (job.name === 'sort') return sortShare(job.data as SortJob, settings);
  if (job.name === 'split') return split(job, flow, queue, settings);
  return mergePart(job.data as MergeJob, settings);
}

/** Does the jobs of `sortFiles(…, { redis })`, one at a time. It resolves once it is listening. */
export async function startSortWorker(options: SortWorkerOptions): Promise<SortWorker> {
  const given = knownOptions(options, ['redis', 'queue', ...SPILL_OPTIONS, 'lockMs', 'onLog']);
  const resources = resourcesFrom(given);
  const lockMs = checkedPositive('lockMs', given.lockMs ?? 30_000);
  const log: (news: string) => void = checkedListener('onLog', given.onLog);
  const link = await connect(given, Infinity);
  const { bullmq, connection, queue } = link;
  const stopHeartbeat = await startHeartbeat(link).catch(async (error: unknown) => {
    await link[Symbol.asyncDispose]();
    throw codedError('ERR_FLOW_FAILED', `can't use Redis at ${link.host}: ${messageOf(error)}`);
  });

  async function work(job: Job<{ flow?: Flow }>): Promise<unknown> {
    const { flow } = job.data;
    if (!isFlow(flow)) throw new bullmq.UnrecoverableError('this is no job of hipsort');
    const started = performance.now();
    log(`${job.id} started`);
    const result = await perform(job, flow, queue, {
      device: resources.device,
      memoryBytes: Math.min(resources.memoryBytes, flow.memoryBytes ?? Infinity),
      spillDirectory: given.spillDirectory ? resources.spillDirectory : inWork(flow, SPILL_FOLDER),
      by: flow.by,
      limit: flow.limit ?? Infinity,
      signal: undefined,
    }).catch((error: unknown) => {
      // A fault of the request is the same on every worker.
      const mayPass = error instanceof HipsortError || error instanceof FileSortError;
      const isFinal = mayPass
        ? error.code === 'ERR_FLOW_FAILED'
        : codeOf(error)?.startsWith('ERR_');
      throw isFinal ? new bullmq.UnrecoverableError((error as Error).message) : error;
    });
    log(`${job.id} done in ${((performance.now() - started) / 1000).toFixed(1)} s`);
    return result;
  }

  const worker = new bullmq.Worker(queue.name, work, {
    connection,
    lockDuration: lockMs,
    stalledInterval: lockMs,
    maxStalledCount: MOST_STALLS,
  });
  let end: (failure?: Error) => void;
  const closed = new Promise<Error | undefined>((resolve) => (end = resolve)).then(
    async (failure) => {
      // Without Redis, it could wait for ever to hand in a job.
      await worker.close(connection.status !== 'ready');
      // Without this, it still stops counting within seconds.
      await Promise.race([stopHeartbeat().catch(() => {}), setTimeout(1000, 0, { ref: false })]);
      await link[Symbol.asyncDispose]();
      if (failure) throw failure;
    },
  );
  worker.on('error', (error) => log(`Redis: ${error.message || codeOf(error)}`));
  worker.on('failed', (job, error) => {
    log(`${job?.id} failed: ${error.message}`);
    // The sort has failed for good, and whoever started it may be gone.
    if (job?.name === 'publish' && job.finishedOn && isFlow(job.data.flow))
      removeWork(job.data.flow, false).catch((cause: unknown) => log(messageOf(cause)));
    if (codeOf(error) === 'ERR_DEVICE_LOST') end(error);
  });
  await worker.waitUntilReady();
  const close = (): Promise<void> => {
    end();
    return closed;
  };
  return { device: resources.device.id, closed, close, [Symbol.asyncDispose]: close };
}
