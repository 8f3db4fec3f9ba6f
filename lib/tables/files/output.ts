// Writes sorted rows as a file, and checks it before renaming it into place.
import { isDeepStrictEqual } from 'node:util';

import * as arrow from 'apache-arrow';

import { totalOf } from '../../common/totals.js';
import { blocksOf } from '../external/blocks.js';
import type { Chunk } from '../external/chunk.js';
import { append } from '../external/disk.js';
import { codedError } from '../../common/errors.js';
import { Budget } from './budget.js';
import { hasLostOrder, withFittingCodes } from './codes.js';
import { convert } from './convert.js';
import { lostOrder } from './failure.js';
import { fieldsIn, schemaFromText, type Field } from './fields.js';
import type { Columns, Encoding } from './format.js';
import { encodeIpc } from './ipc.js';
import { joinFields, typeShown } from './join.js';
import { encodeParquet } from './parquet/write.js';
import type { Plan } from './plan.js';
import { describeFiles } from './describe.js';
import { writeWhole } from './whole-file.js';

/** Batches of a few megabytes, so that readers too can do with little memory. */
const BATCH_COST = 2 ** 24;

const PLAIN: Encoding = { format: 'arrow', compression: 'none' };

type ChunkStream = AsyncIterable<Chunk> | Chunk[];

async function* cut(
  chunks: ChunkStream,
  cost: number,
  onBatch?: (batch: Chunk) => unknown,
): AsyncGenerator<Chunk> {
  for await (const chunk of chunks) {
    for await (const batch of blocksOf(chunk, cost)) {
      yield batch;
      await onBatch?.(batch);
    }
  }
}

export interface Scratch {
  path: string;
  columns: Columns;
  batchCost?: number;
  /** Sees each batch as it is written. */
  onBatch?: (batch: Chunk) => unknown;
}

/** Writes an Arrow file that only we read. The chunks must have one type, and share their dictionaries. */
export function writeChunks(
  chunks: ChunkStream,
  { path, columns, batchCost = BATCH_COST, onBatch }: Scratch,
): Promise<void> {
  return writeWhole(path, async (file) => {
    for await (const pieces of encodeIpc(columns, cut(chunks, batchCost, onBatch), PLAIN))
      await append(file, pieces);
  });
}

export interface Target {
  path: string;
  /** The folder of the temporary file. The default is that of `path`. */
  draftFolder?: string;
  plan: Plan;
  /** The number of rows that the finished file must have. */
  rows: number;
  memoryBytes: number;
  signal: AbortSignal | undefined;
  /** Is called with the number of rows written so far. */
  onRows?: (rows: number) => void;
}

/** Drops the columns that are only keys. */
async function* withoutKeys(
  chunks: ChunkStream,
  fields: Field[],
  { plan, onRows, signal }: Target,
): AsyncGenerator<Chunk> {
  let type: arrow.Struct | undefined;
  let rows = 0;
  for await (const chunk of chunks) {
    let children = chunk.children.slice(0, fields.length);
    const lost = fields.find((field, i) => hasLostOrder(field, children[i]!));
    if (lost) throw lostOrder(plan.inputs, lost.name);
    if (plan.parquet) {
      type ??= new arrow.Struct(chunk.type.children.slice(0, fields.length));
    } else {
      type ??= new arrow.Struct(fields.map((field, i) => withFittingCodes(field, children[i])));
      children = children.map((column, i) =>
        convert(column, type!.children[i]!.type as arrow.DataType),
      );
    }
    yield new arrow.Data(type, 0, chunk.length, 0, undefined, children);
    onRows?.((rows += chunk.length));
    signal?.throwIfAborted();
  }
}

/** Reads the draft's metadata as that of any input, and compares it with what was planned. */
async function verify(
  draft: string,
  fields: Field[],
  { path, plan, rows, signal }: Target,
): Promise<void> {
  const failure = (what: string): Error =>
    codedError(
      'ERR_BAD_FILE',
      `${path} wasn't written, as it failed its check: ${what}. This is a fault in hipsort; please report it`,
    );
  const [written] = await describeFiles([draft], signal);
  const found = totalOf(written!.groupRows, Number);
  if (found !== rows) throw failure(`it has ${found} rows, and should have ${rows}`);
  const outline = (field: Field): unknown => [
    field.name,
    fieldsIn(field).map(({ typeId }) => typeId),
  ];
  for (let i = 0; i < Math.max(fields.length, written!.fields.length); i++) {
    const [wanted, got] = [fields[i], written!.fields[i]];
    if (
      wanted &&
      got &&
      isDeepStrictEqual(outline(wanted), outline(got)) &&
      joinFields(wanted, got)
    )
      continue;
    const shown = (field: Field | undefined): string =>
      field ? `'${field.name}' of type ${typeShown(field)}` : 'nothing';
    throw failure(`it has ${shown(got)} where ${plan.inputs} has ${shown(wanted)}`);
  }
}

/** The memory left for a sorter while its rows are written. */
export function memoryBesideOutput(plan: Plan, memoryBytes: number): number {
  const budget = new Budget(memoryBytes);
  return budget.leftAfter(plan.parquet ? budget.bytes : 0);
}

/** The chunks must have the plan's sorted columns in one type, and share their dictionaries. */
export function writeOutput(chunks: ChunkStream, target: Target): Promise<void> {
  const { path, draftFolder, plan, memoryBytes, signal } = target;
  const { fields, metadata } = schemaFromText(plan.output);
  const rows = withoutKeys(chunks, fields, target);
  const bytes = plan.parquet
    ? encodeParquet(plan, rows, new Budget(memoryBytes), signal)
    : encodeIpc({ type: new arrow.Struct(fields), metadata }, cut(rows, BATCH_COST), plan.encoding);
  return writeWhole(
    path,
    async (file, draft) => {
      for await (const pieces of bytes) {
        await append(file, pieces);
        signal?.throwIfAborted();
      }
      await verify(draft, fields, target);
    },
    draftFolder,
  );
}
