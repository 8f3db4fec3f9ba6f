// Answers many searches with few calls of `nearest`.
import { lexsort, nearest, nonzero } from '../../ops/index.js';
import type { Collection, Selector } from './collection.js';
import { wrongDimension } from './encode.js';
import { signatureOf } from './filter.js';

/** A batch is as costly as its greatest k, so a search with a greater one runs alone. */
const MOST_SHARED_K = 256;
/** Hits beyond k, which show whether the k-th ties with rows that were left out. */
const SPARE_HITS = 6;

/** Best first. */
export interface Hits {
  rows: Int32Array;
  scores: Float32Array;
}

export interface Search {
  query: Float32Array;
  k: number;
  selector: Selector | undefined;
  /** Is called, and awaited, while the rows still hold the documents that were found. */
  finish: (hits: Hits) => Promise<void>;
  fail: (error: unknown) => void;
}

interface MaskedSearch extends Search {
  mask: Uint32Array | undefined;
}

/** One mask if the searches share it, and else a row for each. */
function jointMask(searches: MaskedSearch[], rows: number): Uint32Array | undefined {
  if (searches.every(({ mask }) => mask === searches[0]!.mask)) return searches[0]!.mask;
  const words = Math.ceil(rows / 32);
  const joint = new Uint32Array(searches.length * words).fill(~0);
  searches.forEach(({ mask }, i) => joint.set(mask ?? [], i * words));
  return joint;
}

async function best(collection: Collection, searches: MaskedSearch[], k: number): Promise<Hits[]> {
  using vectors = collection.view();
  const queries = searches.map(({ query }) => query);
  const mask = jointMask(searches, collection.entries.length);
  using found = nearest(vectors, queries, k, { metric: 'cosine', mask });
  const [rows, scores] = await Promise.all([found.indices.download(), found.values.download()]);
  return searches.map((_, i) => {
    const filled = rows.subarray(i * k, (i + 1) * k).indexOf(-1);
    const end = i * k + (filled < 0 ? k : filled);
    return { rows: rows.subarray(i * k, end), scores: scores.subarray(i * k, end) };
  });
}

/**
 * `nearest` gives a tie to the lower row, but LangChain gives it to the document that came first. The
 * two differ once a deleted row has been used again.
 */
async function tiesByArrival(
  collection: Collection,
  search: MaskedSearch,
  hits: Hits,
): Promise<Hits> {
  const mayMissTies =
    hits.rows.length >= search.k + SPARE_HITS && hits.scores.at(-1) === hits.scores[search.k - 1];
  const { rows, scores } = mayMissTies
    ? (await best(collection, [search], collection.size))[0]!
    : hits;
  const count = scores.lastIndexOf(scores[Math.min(search.k, rows.length) - 1]!) + 1;
  const arrivals = new Float64Array(count).map((_, i) => collection.arrivals[rows[i]!]!);
  const order = lexsort([scores.subarray(0, count), arrivals], { descending: [true, false] });
  return { rows: order.map((i) => rows[i]!), scores };
}

async function runBatch(collection: Collection, searches: MaskedSearch[]): Promise<void> {
  const { isReordered, size } = collection;
  const most = Math.max(...searches.map(({ k }) => k)) + (isReordered ? SPARE_HITS : 0);
  const found = best(collection, searches, Math.min(most, size));
  for (const [i, search] of searches.entries()) {
    try {
      const hits = (await found)[i]!;
      const { rows, scores } = isReordered ? await tiesByArrival(collection, search, hits) : hits;
      await search.finish({ rows: rows.subarray(0, search.k), scores });
    } catch (error) {
      search.fail(error);
    }
  }
}

/** Settles the searches that need no read of the vectors, and groups the others by their filter. */
async function groupByFilter(collection: Collection, searches: Search[]): Promise<Search[][]> {
  const groups = new Map<unknown, Search[]>();
  for (const search of searches) {
    const { query, k, selector } = search;
    const { dimension = query.length, size } = collection;
    if (query.length !== dimension) {
      search.fail(wrongDimension('the query', query.length, dimension));
    } else if (k === 0 || size === 0) {
      await search.finish({ rows: new Int32Array(), scores: new Float32Array() });
    } else {
      const key = typeof selector === 'object' ? signatureOf(selector) : selector;
      groups.set(key, [...(groups.get(key) ?? []), search]);
    }
  }
  return [...groups.values()];
}

/** Whether a search with this mask is quicker in a call of its own, which reads only its rows. */
function isQuickerApart({ device, size, dimension }: Collection, mask: Uint32Array): boolean {
  // One more query in a batch costs about an eighth of a pass over all the vectors. `callCost` is
  // the overhead of a separate call, in vector elements read.
  const callCost = device.backend === 'cpu' ? 2 ** 18 : 2 ** 25;
  const mostRows = size / 8 - callCost / dimension!;
  return mostRows > 0 && nonzero(mask).count < mostRows;
}

/**
 * Calls `finish` or `fail` on every search. A bad query or a filter that throws fails only its own.
 */
export async function runSearches(collection: Collection, searches: Search[]): Promise<void> {
  const shared: MaskedSearch[] = [];
  const batches = [shared];
  const groups = await groupByFilter(collection, searches);
  for (const group of groups) {
    try {
      const mask = await collection.maskOf(group[0]!.selector);
      const isApart = groups.length > 1 && mask && isQuickerApart(collection, mask);
      const batch = isApart ? [] : shared;
      if (isApart) batches.push(batch);
      for (const search of group) {
        if (search.k > MOST_SHARED_K) batches.push([{ ...search, mask }]);
        else batch.push({ ...search, mask });
      }
    } catch (error) {
      for (const search of group) search.fail(error);
    }
  }
  for (const batch of batches) if (batch.length > 0) await runBatch(collection, batch);
}
