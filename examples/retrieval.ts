// A document store on one device: add, delete, filter, find candidates by bits, and rescore them.
// The vectors are synthetic. Put your model's embeddings in place of `embed`.
import { ok } from 'node:assert';

import { compare, gather, nearest, openDevice, take, toHalfBits } from 'hipsort';

const [DIMENSIONS, CAPACITY, TOPICS] = [256, 32_768, 400];
const [CANDIDATES, RESULTS] = [100, 10];

const noise = (): Float32Array =>
  new Float32Array(DIMENSIONS).map(() => Math.random() - Math.random());
const topics = Array.from({ length: TOPICS }, noise);

function embed(topic: number): Float32Array {
  return noise().map((value, i) => value + topics[topic]![i]!);
}

/** One bit an element, which is a sixteenth of float16's size. */
function signBits(values: Float32Array): Uint8Array {
  const bits = new Uint8Array(values.length / 8);
  values.forEach((value, i) => (bits[i >> 3]! |= Number(value > 0) << (i & 7)));
  return bits;
}

const device = openDevice();
using halves = device.alloc('float16', [CAPACITY, DIMENSIONS]);
using bits = device.alloc('uint8', [CAPACITY, DIMENSIONS / 8]);
using years = device.alloc('int32', [CAPACITY]);
// A deleted row is masked out, and so is one that is not used yet.
using live = device.alloc('uint32', [CAPACITY / 32]);
const liveOnHost = new Uint32Array(live.length);
let count = 0;

function setLive(id: number, isLive: boolean): void {
  const word = id >> 5;
  liveOnHost[word] = (liveOnHost[word]! & ~(1 << (id & 31))) | (Number(isLive) << (id & 31));
  live.write(liveOnHost.subarray(word, word + 1), word);
}

function add(embedding: Float32Array, year: number): void {
  halves.write(toHalfBits(embedding, 'float16'), count * DIMENSIONS);
  bits.write(signBits(embedding), (count * DIMENSIONS) / 8);
  years.write(Int32Array.of(year), count);
  setLive(count++, true);
}

/** The ids of the best documents. */
async function search(query: Float32Array, since: number): Promise<Int32Array> {
  using mask = compare(years, '>=', since, { and: live });
  using candidates = nearest(bits, signBits(query), CANDIDATES, { metric: 'hamming', mask });
  using found = compare(candidates.indices, '>=', 0);
  using rows = take(halves, candidates.indices);
  using best = nearest(rows, query, RESULTS, { metric: 'cosine', mask: found });
  using ids = gather(candidates.indices, best.indices);
  // `gather` gives 0 for index −1.
  const [ranks, all] = await Promise.all([best.indices.download(), ids.download()]);
  return all.filter((_, rank) => ranks[rank] !== -1);
}

async function searchExactly(query: Float32Array, since: number): Promise<Int32Array> {
  using mask = compare(years, '>=', since, { and: live });
  using best = nearest(halves, query, RESULTS, { metric: 'cosine', mask });
  return await best.indices.download();
}

const yearOf = (id: number): number => 2000 + (id % 27);
for (let id = 0; id < 20_000; id++) add(embed(id % TOPICS), yearOf(id));
for (let id = 0; id < count; id += 7) setLive(id, false);
console.log(`${count} synthetic documents are on ${device.id}, and every seventh is deleted.`);

const QUERIES = 20;
let matches = 0;
for (let topic = 0; topic < QUERIES; topic++) {
  const query = embed(topic);
  const [ids, exact] = [await search(query, 2010), await searchExactly(query, 2010)];
  ok(ids.every((id) => id % 7 !== 0 && yearOf(id) >= 2010));
  matches += ids.filter((id) => exact.includes(id)).length;
}
ok((await search(embed(0), 2030)).length === 0);
const recall = Math.round((100 * matches) / (QUERIES * RESULTS));
console.log(
  `Among those since 2010, bits and rescoring found ${recall}% of the exact top ${RESULTS}.`,
);
