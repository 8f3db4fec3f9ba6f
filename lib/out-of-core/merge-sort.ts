// Sorts pieces into runs, and then merges the runs. The host only finds where to cut them: a device
// merges each cut by sorting it, which is stable because the runs are joined in input order.
import { arrayLike, type Elements } from '../common/elements.js';
import { sort, sortPairs, type SortOptions } from '../ops/index.js';
import type { WorkerPool } from './worker-pool.js';
import type { Worker } from './worker.js';
import { lengthOf, orderOf, pieceOf, type Piece, type Range } from './pieces.js';

/** Finding a cut takes time in the square of the number of runs. */
const MOST_RUNS_A_MERGE = 512;

export interface Columns {
  keys?: Elements | undefined;
  positions?: Elements | undefined;
}

export interface SortJob {
  keys: Elements;
  /** What moves with the keys. The default is each key's own position. */
  positions?: Elements;
  /** `'keys'` alone are in the order of `sort`, and the others in that of `argsort`. */
  wanted: 'keys' | 'positions' | 'both';
  order: SortOptions;
  /** Gets a count that ends at twice the length. */
  report?: (done: number) => void;
}

async function sortPiece(
  worker: Worker,
  piece: Piece,
  from: Columns,
  to: Columns,
  order: SortOptions,
): Promise<void> {
  const options = { ...order, stream: worker.stream };
  using keys = await worker.upload('keys', from.keys, piece);
  if (!to.positions) {
    await worker.turn();
    await worker.download('keys', sort(keys, { ...options, out: keys }), to.keys!, piece.at);
    return;
  }
  using positions = await worker.upload('positions', from.positions, piece);
  using sortedKeys = worker.alloc('keys', keys.length);
  using moved = worker.alloc('positions', keys.length);
  await worker.turn();
  sortPairs(keys, positions, { ...options, out: { keys: sortedKeys, values: moved } });
  if (to.keys) await worker.download('keys', sortedKeys, to.keys, piece.at);
  await worker.download('positions', moved, to.positions, piece.at);
}

function mergesOf(runs: Range[], fanIn: number): Piece[] {
  return Array.from({ length: Math.ceil(runs.length / fanIn) }, (_, i) => ({
    ranges: runs.slice(i * fanIn, (i + 1) * fanIn),
    at: runs[i * fanIn]!.start,
  }));
}

function runOf(piece: Piece): Range {
  return { start: piece.at, end: piece.at + lengthOf(piece) };
}

export async function mergeSort(pool: WorkerPool, job: SortJob): Promise<Columns> {
  const { keys, wanted, order, report } = job;
  const { length } = keys;
  const newColumns = (withKeys: boolean): Columns => ({
    keys: withKeys ? arrayLike(keys, length) : undefined,
    positions: wanted === 'keys' ? undefined : (new Uint32Array(length) as Elements),
  });

  let sorted = newColumns(true);
  let runs: Range[] = [];
  let done = 0;
  await pool.run(
    length > 0 ? [pieceOf(0, length)] : [],
    (worker, piece) => sortPiece(worker, piece, job, sorted, order),
    (piece) => {
      runs.push(runOf(piece));
      done += lengthOf(piece);
      report?.(done);
    },
  );
  runs.sort((a, b) => a.start - b.start);

  const fanIn = Math.min(MOST_RUNS_A_MERGE, Math.floor(Math.sqrt(pool.leastCapacity)));
  let passes = 0;
  while (fanIn ** passes < runs.length) passes++;
  if (passes === 0) report?.(2 * length);

  let spare: Columns | undefined;
  let merged = 0;
  for (let pass = 1; pass <= passes; pass++) {
    const from = sorted;
    const to = spare ?? newColumns(wanted !== 'positions' || pass < passes);
    const merges = mergesOf(runs, fanIn);
    await pool.run(
      merges,
      (worker, piece) => sortPiece(worker, piece, from, to, order),
      (piece) => {
        merged += lengthOf(piece);
        report?.(length + Math.floor(merged / passes));
      },
      orderOf(from.keys!, pool.dtype, order, wanted === 'keys'),
    );
    [sorted, spare, runs] = [to, from, merges.map(runOf)];
  }
  return sorted;
}
