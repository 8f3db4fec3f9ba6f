// Gives a sorter the rows of its input files.
import * as arrow from 'apache-arrow';

import { totalOf } from '../../common/totals.js';
import type { Chunk } from '../external/chunk.js';
import { ExternalSorter, type SorterSettings } from '../external/sorter.js';
import { Budget } from './budget.js';
import type { Field } from './fields.js';
import type { Partition } from './find.js';
import { memoryBesideOutput } from './output.js';
import { columnsOf, keyColumns, keysFor, type Plan } from './plan.js';
import { readRows, rowsIn, type InputRange, type Reading } from './rows.js';
import { describeFiles } from './describe.js';

/** With a limit of at most this share of the rows, and at most this many, the keys are read first. */
const FEW_ROWS = { share: 1 / 64, count: 2 ** 18 };

/** An {@link Input} as plain data. */
export interface FileRange {
  path: string;
  partitions: Partition[];
  from: number;
  to: number;
}

export async function inputsAt(
  ranges: FileRange[],
  signal: AbortSignal | undefined,
): Promise<InputRange[]> {
  const sources = await describeFiles(
    ranges.map(({ path }) => path),
    signal,
  );
  return ranges.map(({ partitions, from, to }, i) => ({
    source: sources[i]!,
    partitions,
    from,
    to,
  }));
}

function positionsFrom(first: number, length: number): Float64Array {
  const positions = new Float64Array(length);
  for (let i = 0; i < length; i++) positions[i] = first + i;
  return positions;
}

/** The ascending positions of the rows within the limit, found from the keys alone. */
async function firstRows(
  inputs: InputRange[],
  reading: Reading,
  settings: SorterSettings,
  onRows: (rows: number) => void,
): Promise<Float64Array> {
  const all = reading.type.children as Field[];
  const keys = keyColumns(all, settings.by);
  const { bytes, chunks } = await readRows(inputs, { ...reading, type: new arrow.Struct(keys) });
  const float64 = new arrow.Float64();
  const type = new arrow.Struct([...keys, new arrow.Field('\0position', float64)]);
  await using sorter = new ExternalSorter({
    ...settings,
    by: keysFor(keys, all, settings.by),
    memoryBytes: reading.budget.leftAfter(bytes),
  });
  for await (const { children, length } of chunks) {
    const data = positionsFrom(sorter.rows, length);
    await sorter.add(
      new arrow.Data(type, 0, length, 0, undefined, [
        ...children,
        arrow.makeData({ type: float64, length, data }),
      ]),
    );
    onRows(sorter.rows);
  }
  const positions = new Float64Array(settings.limit);
  let count = 0;
  for await (const { children, length } of sorter.sorted()) {
    positions.set((children.at(-1)!.values as Float64Array).subarray(0, length), count);
    count += length;
  }
  return positions.sort();
}

/**
 * Gives the rows that a sort with these settings needs, in their order, and the memory that is left for its
 * sorter. `onRows` hears how many have been read.
 */
export async function readInputs(
  plan: Plan,
  inputs: InputRange[],
  settings: SorterSettings,
  onRows: (rows: number) => void = () => {},
): Promise<{ chunks: AsyncIterable<Chunk>; memoryBytes: number }> {
  const { by, limit, signal } = settings;
  const budget = new Budget(settings.memoryBytes);
  const reading: Reading = {
    type: columnsOf(plan).type,
    plainLayouts: plan.plainLayouts,
    budget,
    signal,
  };
  const columns = reading.type.children as Field[];
  const isFew = limit <= Math.min(FEW_ROWS.count, FEW_ROWS.share * totalOf(inputs, rowsIn));
  if (
    isFew &&
    inputs.every(({ source }) => source.parquet) &&
    keyColumns(columns, by).length < columns.length
  )
    reading.wanted =
      limit > 0 ? await firstRows(inputs, reading, settings, onRows) : new Float64Array();
  const { bytes, chunks } = await readRows(inputs, reading);
  async function* counted(): AsyncGenerator<Chunk> {
    let rows = 0;
    for await (const chunk of chunks) {
      yield chunk;
      if (!reading.wanted) onRows((rows += chunk.length));
    }
  }
  return {
    chunks: counted(),
    memoryBytes: Math.min(budget.leftAfter(bytes), memoryBesideOutput(plan, budget.limit)),
  };
}
