// What a worker does for each kind of job.
import { access, rename } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { totalOf } from '../../common/totals.js';
import { keysOnly, recast, tableOf, type Chunk } from '../external/chunk.js';
import { randomName, remove } from '../external/disk.js';
import type { Columns } from '../files/format.js';
import { inspect, readAll, readChunks } from '../files/input.js';
import { PLAIN, writeChunks } from '../files/output.js';
import type { SortedFiles } from '../files/results.js';
import { firstRowOf, rowsAt } from '../external/order.js';
import { ExternalSorter, type Settings } from '../external/sorter.js';
import { cutsOf, rowsBeforeSplitter } from './cuts.js';
import {
  fenceFile,
  inWork,
  MODEL_FILE,
  partName,
  PARTS_FOLDER,
  runFile,
  SCHEMA_FILE,
  type Cut,
  type Flow,
  type Merged,
  type MergeJob,
  type Sorted,
  type SortJob,
  type Split,
} from './jobs.js';

const deviceName = ({ device }: Settings): string => `${hostname()}/${device.id}`;

function columnsOf(flow: Flow): Promise<Columns> {
  return inspect([inWork(flow, SCHEMA_FILE)]);
}

export async function sortShare(
  { flow, share, ranges }: SortJob,
  settings: Settings,
): Promise<Sorted> {
  const columns = await columnsOf(flow);
  await using sorter = new ExternalSorter(settings);
  sorter.admit(columns.type);
  for (const { path, from, to } of ranges)
    for await (const chunk of readChunks(path, from, to))
      await sorter.add(chunk, `a batch of ${path}`);

  const name = `${share}-${randomName()}`;
  const blockRows: number[] = [];
  const fences: Chunk[] = [];
  await writeChunks(sorter.sorted(), {
    path: inWork(flow, runFile(name)),
    columns,
    encoding: PLAIN,
    batchCost: flow.blockCost,
    async onBatch(block) {
      blockRows.push(block.length);
      fences.push(await firstRowOf(keysOnly(block, flow.by)));
    },
  });
  const joined =
    fences.length > 0 ? rowsAt(tableOf(fences), Int32Array.from(fences.keys()), settings) : [];
  await writeChunks(joined, { path: inWork(flow, fenceFile(name)), columns, encoding: PLAIN });
  return { share, name, blockRows, device: deviceName(settings) };
}

export async function splitRuns(
  flow: Flow,
  sorted: Sorted[],
  settings: Settings,
): Promise<MergeJob[]> {
  const runs = sorted
    .filter(({ blockRows }) => blockRows.length > 0)
    .sort((a, b) => a.share - b.share);
  const fences: Chunk[] = [];
  let model: Chunk[] = [];
  for (const { name } of runs) {
    fences.push(...(await readAll(inWork(flow, fenceFile(name)))));
    model = [await firstRowOf(...model, ...(await readAll(inWork(flow, runFile(name)), 0, 1)))];
  }
  await writeChunks(model, {
    path: inWork(flow, MODEL_FILE),
    columns: await columnsOf(flow),
    encoding: PLAIN,
  });
  const cuts = await cutsOf(
    fences,
    runs.map(({ blockRows }) => blockRows),
    flow.parts,
    settings,
  );
  const names = runs.map(({ name }) => name);
  return [...cuts, undefined].map((to, part) => ({
    flow,
    part,
    runs: names,
    from: cuts[part - 1],
    to,
  }));
}

/** A part's rows of each run. Only the last block that begins before a cut can reach across it. */
async function* rowsOfPart(
  { flow, runs, from, to }: MergeJob,
  settings: Settings,
): AsyncGenerator<Chunk> {
  const paths = runs.map((name) => inWork(flow, runFile(name)));
  const [startIn, endIn] = await Promise.all(
    [from, to].map(async (cut: Cut | undefined) => {
      if (!cut) return () => undefined;
      const next = cut.blocks[cut.run]!;
      const splitter = await firstRowOf(...(await readAll(paths[cut.run]!, next, next + 1)));
      return (block: Chunk, run: number, number: number) =>
        number === cut.blocks[run]! - 1
          ? rowsBeforeSplitter(block, run, splitter, cut.run, settings)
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

export async function mergePart(job: MergeJob, settings: Settings): Promise<Merged> {
  const { flow, part } = job;
  const columns = await columnsOf(flow);
  const [model] = await readAll(inWork(flow, MODEL_FILE));
  await using sorter = new ExternalSorter(settings, model);
  for await (const chunk of rowsOfPart(job, settings))
    await sorter.add(model ? recast(chunk, model.type) : chunk);
  const rows = await writeChunks(sorter.sorted(), {
    path: inWork(flow, PARTS_FOLDER, partName(flow, part)),
    draftFolder: inWork(flow),
    columns,
    encoding: flow.encoding,
  });
  return { part, rows, device: deviceName(settings) };
}

export async function publish(flow: Flow, results: (Split | Merged)[]): Promise<SortedFiles> {
  const parts = results.filter((result) => 'part' in result).sort((a, b) => a.part - b.part);
  const files = parts.map(({ part }) => join(flow.out, partName(flow, part)));
  await rename(inWork(flow, PARTS_FOLDER), flow.out).catch(async (error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    await access(files[0]!); // An earlier attempt got this far.
  });
  await remove(inWork(flow));
  const devices = results.flatMap((result) => ('part' in result ? result.device : result.devices));
  return {
    rows: totalOf(parts, ({ rows }) => rows),
    files,
    devices: [...new Set(devices)].sort(),
  };
}
