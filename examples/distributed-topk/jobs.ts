// The two kinds of job: one ranks a shard, and their parent merges what they found.
import { readFile } from 'node:fs/promises';
import { inspect } from 'node:util';
import { deserialize, serialize } from 'node:v8';

import { DataType, Precision, tableFromIPC } from 'apache-arrow';
import { gather, mergeTopk, topk, type DType, type TypedArrays } from 'hipsort';

export const QUEUE = 'hipsort-topk';

export interface ShardJob {
  file: string;
  /** The shard's place among all shards. */
  place: number;
  column: string;
  k: number;
}

/** One of the best rows. Rows are counted through the shards, in their order. */
export interface Winner {
  row: number;
  /** As text, since JSON has no NaN, −0 or 64-bit integers. */
  value: string;
}

interface Ranked {
  place: number;
  rows: number;
  values: TypedArrays[DType];
  indices: Int32Array;
}

const ORDER = { nan: 'last' } as const;

export async function rankShard({ file, place, column, k }: ShardJob): Promise<string> {
  const table = tableFromIPC(await readFile(file));
  const vector = table.getChild(column);
  if (!vector) {
    throw new Error(`it has no column '${column}', only [${table.schema.names.join(', ')}]`);
  }
  const { type } = vector as { type: DataType };
  if (!DataType.isInt(type) && !(DataType.isFloat(type) && type.precision !== Precision.HALF)) {
    throw new Error(`'${column}' is ${type.toString()}, but must be integers, Float32 or Float64`);
  }
  // toArray() shows a null as some number, so those rows are left out.
  const valid = new Int32Array(vector.length).map((_, i) => i).filter((i) => vector.isValid(i));
  const numbers = gather(vector.toArray() as TypedArrays[DType], valid);
  const { values, indices } = topk(numbers, Math.min(k, numbers.length), ORDER);
  const ranked: Ranked = { place, rows: vector.length, values, indices: gather(valid, indices) };
  // BullMQ stores JSON, which would lose the arrays' types and some of their values.
  return serialize(ranked).toString('base64');
}

export function mergeShards(results: string[], k: number): Winner[] {
  const shards = results.map((result) => deserialize(Buffer.from(result, 'base64')) as Ranked);
  let rows = 0;
  let found = 0;
  const parts = shards
    .sort((a, b) => a.place - b.place)
    .map((shard) => {
      const start = rows;
      rows += shard.rows;
      found += shard.values.length;
      return { ...shard, start };
    });
  const { values, indices } = mergeTopk(parts, Math.min(k, found), ORDER);
  return Array.from(indices, (row, i) => ({ row, value: inspect(values[i]).replace(/n$/, '') }));
}
