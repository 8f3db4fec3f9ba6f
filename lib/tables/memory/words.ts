// Turns the fields of keys into as few columns of unsigned words as hold them, or into ranks.
import { totalOf } from '../../common/totals.js';
import { arraysAsColumn } from './column.js';
import {
  runJob,
  uninitialised,
  type KeyField,
  type Mask,
  type MeasuredField,
  type Rows,
  type Signal,
  type Words,
} from './jobs.js';
import { allRows, ROW_BYTES } from './selection.js';

/** The fields that share a word. */
export interface WordPlan {
  fields: MeasuredField[];
  bits: number;
}

/** Each row's rank is the number of distinct values that are less. A null's is `count`, that of all. */
export interface Ranks {
  ranks: Int32Array;
  count: number;
}

/** Leaves out the fields in which all rows are equal. */
export async function planWords(fields: readonly KeyField[], signal: Signal): Promise<WordPlan[]> {
  const plans: WordPlan[] = [];
  for (const field of fields) {
    const measured = { field, range: new BigUint64Array(3) };
    const bits = await runJob(
      'measureField',
      measured,
      field.rows.selection.length * ROW_BYTES,
      signal,
    );
    if (bits === 0) continue;
    if ((plans.at(-1)?.bits ?? 64) + bits > 64) plans.push({ fields: [], bits: 0 });
    plans.at(-1)!.fields.push(measured);
    plans.at(-1)!.bits += bits;
  }
  return plans;
}

export async function packWord({ fields, bits }: WordPlan, signal: Signal): Promise<Words> {
  const { length } = fields[0]!.field.rows.selection;
  const words = uninitialised<Words>(bits > 32 ? BigUint64Array : Uint32Array, length);
  await runJob('packFields', { fields, words }, fields.length * length * ROW_BYTES, signal);
  return words;
}

/** The first decides first. There are none if all rows are equal. */
export async function packWords(fields: readonly KeyField[], signal: Signal): Promise<Words[]> {
  const words = [];
  for (const plan of await planWords(fields, signal)) words.push(await packWord(plan, signal));
  return words;
}

/** At most what a job on these strings reads. */
export function stringBytes({ column, selection }: Rows): number {
  const { values = [], buffers = [] } = column;
  return (
    totalOf([...values, ...buffers], (array) => array?.byteLength ?? 0) +
    selection.length * ROW_BYTES
  );
}

export async function rankStrings(rows: Rows, signal: Signal): Promise<Ranks> {
  const ranks = uninitialised(Int32Array, rows.selection.length);
  return { ranks, count: await runJob('rankStrings', { rows, ranks }, stringBytes(rows), signal) };
}

/** Ranks rows as the strings that their words spell. */
export async function rankWords(
  plans: readonly WordPlan[],
  length: number,
  mask: Mask,
  signal: Signal,
): Promise<Ranks> {
  const stride = plans.length;
  const all = uninitialised(BigUint64Array, length * stride);
  for (const [i, { fields }] of plans.entries()) {
    const given = { fields, words: all.subarray(i), stride };
    await runJob('packFields', given, fields.length * length * ROW_BYTES, signal);
  }
  const column = arraysAsColumn([all], 8 * stride);
  return rankStrings({ column, selection: allRows([{ length }]), mask }, signal);
}
