// Writes a Parquet file. Threads encode its row groups, which are joined under one footer.
import { messageOf } from '../../../common/errors.js';
import { totalLength } from '../../../common/totals.js';
import { blockOf } from '../../external/blocks.js';
import type { Chunk } from '../../external/chunk.js';
import { bytesOf } from '../../memory/size.js';
import type { Budget } from '../budget.js';
import { withFittingCodes } from '../codes.js';
import { unwritable } from '../failure.js';
import { schemaFromText, schemaText } from '../fields.js';
import type { Plan } from '../plan.js';
import { encodingCost } from './costs.js';
import { ARROW_SCHEMA } from './describe.js';
import { leafRows, leavesOf } from './leaves.js';
import type { Written } from './protocol.js';
import { CodecError, inOrder, inThread, type Work } from './threads.js';

/** Keeps a row group's strings within 32-bit offsets, and its encoding within WebAssembly's memory. */
const MOST_GROUP_BYTES = 2 ** 29;
/** A row group may be this large under any limit. */
const LEAST_GROUP_BYTES = 2 ** 22;

type EncodedGroup = Written['groups'][number] & { pages: Uint8Array[] };

/** Gives the blocks of each row group. */
async function* groupsOf(
  chunks: AsyncIterable<Chunk>,
  mostRows: number,
  mostBytes: number,
): AsyncGenerator<Chunk[]> {
  let [blocks, rows, bytes] = [[] as Chunk[], 0, 0];
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const wanted = Math.min(chunk.length - start, mostRows - rows);
      let count = wanted;
      while (count > 1 && bytes + bytesOf(chunk, start, start + count) > mostBytes)
        count = count < 16 ? count >> 1 : (count >> 4) << 3;
      blocks.push(await blockOf(chunk, start, start + count));
      rows += count;
      bytes += bytesOf(chunk, start, (start += count));
      if (rows < mostRows && count === wanted && bytes < mostBytes) continue;
      yield blocks;
      [blocks, rows, bytes] = [[], 0, 0];
    }
  }
  if (rows > 0) yield blocks;
}

/** Gives the file's bytes. The chunks have the output's columns, and share their dictionaries. */
export async function* encodeParquet(
  plan: Plan,
  chunks: AsyncIterable<Chunk>,
  budget: Budget,
  signal: AbortSignal | undefined,
): AsyncGenerator<Uint8Array[]> {
  const { fields, metadata } = schemaFromText(plan.output);
  const { elements, createdBy, hint, sorting } = plan.parquet!;
  const leaves = leavesOf(fields);
  let hints = hint === undefined ? undefined : schemaFromText(hint).fields;

  async function* work(): AsyncGenerator<Work<EncodedGroup>> {
    let isFirst = true;
    for await (const blocks of groupsOf(
      chunks,
      plan.rowGroupRows,
      Math.min(MOST_GROUP_BYTES, Math.max(LEAST_GROUP_BYTES, budget.limit / 16)),
    )) {
      if (isFirst)
        hints = hints?.map((field, i) => withFittingCodes(field, blocks[0]!.children[i]));
      const own = leaves.map((leaf) => {
        try {
          return leafRows(
            leaf,
            blocks.map(({ children }) => children[leaf.path[0]!]!),
            isFirst,
          );
        } catch (error) {
          throw unwritable(plan.inputs, leaf.fields[0]!.name, 'parquet', messageOf(error));
        }
      });
      isFirst = false;
      const rows = totalLength(blocks);
      const unbounded = sorting.findIndex(({ leaf }) => !own[leaf]!.hasBounds); // NaN has no place in Parquet's order.
      const run = async (stop: AbortSignal): Promise<EncodedGroup> => {
        const moved = own.map(({ stream }) => stream.buffer);
        const group = await inThread(
          'encodeGroup',
          [own, plan.encoding.compression],
          stop,
          moved,
        ).catch((error: unknown) => {
          throw error instanceof CodecError
            ? unwritable(plan.inputs, error.column!, 'parquet', error.message)
            : error;
        });
        return { ...group, rows, sorting: unbounded < 0 ? sorting : sorting.slice(0, unbounded) };
      };
      yield { cost: encodingCost(own.map(({ stream }) => stream.length)), run };
    }
  }

  yield [Buffer.from('PAR1')];
  const groups: Written['groups'] = [];
  for await (const { pages, ...group } of inOrder(work(), budget, signal)) {
    groups.push(group);
    yield pages;
  }
  const pairs = new Map(metadata);
  if (hints) pairs.set(ARROW_SCHEMA, schemaText(hints, metadata));
  yield [await inThread('finishFile', [{ elements, createdBy, metadata: pairs, groups }], signal)];
}
