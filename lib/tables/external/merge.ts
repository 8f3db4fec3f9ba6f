// Merges runs with no comparison of its own. Blocks are loaded in the order of their first rows (Knuth's
// forecasting). So no row on disk comes before the first row of the block loaded last, and a stable
// sort of what is in memory is final up to that row. Each run has at most one block left over.
import { totalLength, totalOf } from '../../common/totals.js';
import { bytesOf } from '../memory/size.js';
import { dictionariesOf, keysOnly, like, tableOf, type Chunk } from './chunk.js';
import { costOf } from './cost.js';
import { argsort, rowsAt, type Order } from './order.js';
import type { Block, Spill, SpilledRun } from './spill.js';

/** With this many blocks a run in memory, few rows are sorted twice, and more would only miss the cache. */
const ENOUGH_BLOCKS = 8;

/** What is left of each run's chunks. The rows that are left are always the last ones. */
function leftOver(held: Chunk[][], rows: Int32Array, total: number): Chunk[][] {
  const isLeft = new Uint8Array(total);
  for (let i = 0; i < rows.length; i++) isLeft[rows[i]!] = 1;
  let end = 0;
  return held.map((chunks) =>
    chunks.flatMap((chunk) => {
      const first = isLeft.subarray(end, (end += chunk.length)).indexOf(1);
      return first < 0 ? [] : [chunk.slice(first, chunk.length - first)];
    }),
  );
}

/** Ties go to the earlier run. The rows get the type and dictionaries of `model`. */
export async function* merged(
  spill: Spill,
  runs: readonly SpilledRun[],
  model: Chunk,
  room: number,
  order: Order,
): AsyncGenerator<Chunk> {
  const keys = keysOnly(model, order.by);
  const firstKeys = tableOf(runs.flatMap((run) => run.firstKeys.map((chunk) => like(keys, chunk))));
  const blocks = runs.flatMap((run, place) => run.blocks.map((block) => ({ ...block, place })));
  const queue = Array.from(await argsort(firstKeys, order), (block) => blocks[block]!).reverse();
  const blockCost = totalOf(blocks, ({ cost }) => cost) / blocks.length;
  // A round that sorts by codes goes through the keys' dictionaries, so it should be larger than those.
  const dictionaryCost = 4 * totalOf(dictionariesOf(keys), (piece) => bytesOf(piece));
  const window = Math.min(room, Math.max(ENOUGH_BLOCKS * runs.length * blockCost, dictionaryCost));

  let held = runs.map((): Chunk[] => []);
  /** Loads at least a block, and gives how many rows in `held` come before that loaded last. */
  async function refill(): Promise<number> {
    const wanted = runs.map((): Block[] => []);
    let cost = totalOf(held.flat(), (chunk) => costOf(chunk));
    let last;
    do {
      last = queue.pop()!;
      wanted[last.place]!.push(last);
      cost += last.cost;
    } while (cost + (queue.at(-1)?.cost ?? Infinity) <= window);
    const loaded = await Promise.all(runs.map((run, place) => spill.read(run, wanted[place]!)));
    held = held.map((chunks, place) => [
      ...chunks,
      ...loaded[place]!.map((chunk) => like(model, chunk)),
    ]);
    return totalLength(
      held
        .slice(0, last.place + 1)
        .flat()
        .slice(0, -1),
    );
  }

  // A function of its own, so that a round's rows are let go before the next are loaded.
  async function* round(): AsyncGenerator<Chunk> {
    const splitter = await refill();
    const table = tableOf(held.flat());
    const rows = await argsort(table, order);
    const final = queue.length > 0 ? rows.indexOf(splitter) + 1 : rows.length;
    held = leftOver(held, rows.subarray(final), rows.length);
    for await (const chunk of rowsAt(table, rows.subarray(0, final), order))
      yield like(model, chunk);
  }

  while (queue.length > 0) yield* round();
}
