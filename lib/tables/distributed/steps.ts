// What a worker does for each kind of job.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';

import { codedError } from '../../common/errors.js';
import { totalOf } from '../../common/totals.js';
import { keysOnly, recast, tableOf, type Chunk } from '../external/chunk.js';
import { randomName } from '../external/disk.js';
import { inputsAt, readInputs } from '../files/input.js';
import { readAll, readChunks } from '../files/ipc.js';
import { memoryBesideOutput, writeChunks, writeOutput } from '../files/output.js';
import { columnsOf, type Plan } from '../files/plan.js';
import type { SortedFiles } from '../files/results.js';
import { firstRowOf, rowsAt } from '../external/order.js';
import { ExternalSorter, type SorterSettings } from '../external/sorter.js';
import { boundariesOf, rowsBeforeSplitter } from './boundaries.js';
import { publishParts, removeWork } from './folders.js';
import {
  firstKeysFile,
  inWork,
  MODEL_FILE,
  partName,
  PARTS_FOLDER,
  PLAN_FILE,
  runFile,
  type PartBoundary,
  type Flow,
  type JobName,
  type Merged,
  type MergeJob,
  type Sorted,
  type SortJob,
  type Split,
} from './jobs.js';

const deviceName = ({ device }: SorterSettings): string => `${hostname()}/${device.id}`;

async function planOf(flow: Flow): Promise<Plan> {
  return JSON.parse(await readFile(inWork(flow, PLAN_FILE), 'utf8')) as Plan;
}

function requireAll(name: JobName, results: number, jobs: number): void {
  if (results === jobs) return;
  throw codedError(
    'ERR_FLOW_FAILED',
    `${jobs - results} of ${jobs} ${name} jobs were removed from Redis, so rows would be missing`,
  );
}

export async function sortShare(
  { flow, share, ranges }: SortJob,
  settings: SorterSettings,
): Promise<Sorted> {
  const plan = await planOf(flow);
  const columns = columnsOf(plan);
  const { chunks, memoryBytes } = await readInputs(
    plan,
    await inputsAt(ranges, settings.signal),
    settings,
  );
  await using sorter = new ExternalSorter({ ...settings, memoryBytes });
  for await (const chunk of chunks) await sorter.add(chunk);

  const name = `${share}-${randomName()}`;
  const blockRows: number[] = [];
  const firstKeys: Chunk[] = [];
  await writeChunks(sorter.sorted(), {
    path: inWork(flow, runFile(name)),
    columns,
    batchCost: flow.blockCost,
    async onBatch(block) {
      blockRows.push(block.length);
      firstKeys.push(await firstRowOf(keysOnly(block, flow.by)));
    },
  });
  const joined =
    firstKeys.length > 0
      ? rowsAt(tableOf(firstKeys), Int32Array.from(firstKeys.keys()), settings)
      : [];
  await writeChunks(joined, { path: inWork(flow, firstKeysFile(name)), columns });
  return { share, name, blockRows, device: deviceName(settings) };
}

export async function splitRuns(
  flow: Flow,
  sorted: Sorted[],
  settings: SorterSettings,
): Promise<MergeJob[]> {
  requireAll('sort', sorted.length, flow.shares);
  const runs = sorted
    .filter(({ blockRows }) => blockRows.length > 0)
    .sort((a, b) => a.share - b.share);
  const firstKeys: Chunk[] = [];
  let model: Chunk[] = [];
  for (const { name } of runs) {
    firstKeys.push(...(await readAll(inWork(flow, firstKeysFile(name)))));
    model = [await firstRowOf(...model, ...(await readAll(inWork(flow, runFile(name)), 0, 1)))];
  }
  await writeChunks(model, {
    path: inWork(flow, MODEL_FILE),
    columns: columnsOf(await planOf(flow)),
  });
  const boundaries = await boundariesOf(
    firstKeys,
    runs.map(({ blockRows }) => blockRows),
    flow.parts,
    settings,
  );
  const names = runs.map(({ name }) => name);
  return [...boundaries, undefined].map((to, part) => ({
    flow,
    part,
    runs: names,
    from: boundaries[part - 1],
    to,
  }));
}

/** A part's rows of each run. Only the last block that begins before a boundary can reach across it. */
async function* rowsOfPart(
  { flow, runs, from, to }: MergeJob,
  settings: SorterSettings,
): AsyncGenerator<Chunk> {
  const paths = runs.map((name) => inWork(flow, runFile(name)));
  const [startIn, endIn] = await Promise.all(
    [from, to].map(async (boundary: PartBoundary | undefined) => {
      if (!boundary) return () => undefined;
      const next = boundary.blocks[boundary.run]!;
      const splitter = await firstRowOf(...(await readAll(paths[boundary.run]!, next, next + 1)));
      return (block: Chunk, run: number, number: number) =>
        number === boundary.blocks[run]! - 1
          ? rowsBeforeSplitter(block, run, splitter, boundary.run, settings)
          : undefined;
    }),
  );
  for (const [run, path] of paths.entries()) {
    let number = Math.max(0, (from?.blocks[run] ?? 0) - 1);
    for await (const block of readChunks(path, number, to?.blocks[run])) {
      const start = (await startIn!(block, run, number)) ?? 0;
      const end = (await endIn!(block, run, number++)) ?? block.length;
      if (end > start) yield block.slice(start, end - start);
    }
  }
}

export async function mergePart(job: MergeJob, settings: SorterSettings): Promise<Merged> {
  const { flow, part } = job;
  const [model] = await readAll(inWork(flow, MODEL_FILE));
  const plan = await planOf(flow);
  const memoryBytes = memoryBesideOutput(plan, settings.memoryBytes);
  await using sorter = new ExternalSorter({ ...settings, memoryBytes }, model);
  for await (const chunk of rowsOfPart(job, settings))
    await sorter.add(model ? recast(chunk, model.type) : chunk);
  const rows = Math.min(sorter.rows, settings.limit);
  await writeOutput(sorter.sorted(), {
    path: inWork(flow, PARTS_FOLDER, partName(flow, part)),
    draftFolder: inWork(flow),
    plan,
    rows,
    memoryBytes: settings.memoryBytes,
    signal: settings.signal,
  });
  return { part, rows, device: deviceName(settings) };
}

/** What the sort has made, if that is all that it should have. */
export function checkedResult(flow: Flow, results: (Split | Merged)[]): SortedFiles {
  const splits = results.filter((result) => 'parts' in result);
  requireAll('split', splits.length, 1);
  const expected = splits[0]!;
  const parts = results.filter((result) => 'part' in result).sort((a, b) => a.part - b.part);
  requireAll('merge', parts.length, expected.parts);
  const rows = totalOf(parts, (part) => part.rows);
  if (rows !== flow.rows)
    throw codedError(
      'ERR_FLOW_FAILED',
      `the parts have ${rows} rows, but should have ${flow.rows}`,
    );
  return {
    rows,
    files: parts.map(({ part }) => join(flow.out, partName(flow, part))),
    devices: [...new Set([...expected.devices, ...parts.map(({ device }) => device)])].sort(),
  };
}

/** `beforeRename` leaves a note for later attempts, which they get as `mayBeDone`. */
export async function publish(
  flow: Flow,
  { files }: SortedFiles,
  mayBeDone: boolean,
  beforeRename: () => Promise<void>,
): Promise<void> {
  async function requireParts(folder: string): Promise<void> {
    const names = new Set(await readdir(folder));
    const missing = files.map((path) => basename(path)).find((name) => !names.has(name));
    if (missing) throw codedError('ERR_FLOW_FAILED', `${missing} is gone from ${folder}`);
  }
  const parts = inWork(flow, PARTS_FOLDER);
  try {
    await requireParts(parts);
    await beforeRename();
    await publishParts(flow);
  } catch (error) {
    if (!mayBeDone || existsSync(parts)) throw error;
    await requireParts(flow.out);
  }
  // Whoever started the sort tries this too, and may have rights that this worker lacks.
  await removeWork(flow, true).catch(() => {});
}
