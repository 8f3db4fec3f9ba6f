// The LangChain store beside `nearest` on the same vectors, and beside LangChain's MemoryVectorStore.
// Its arguments are the number of documents and their dimension. HIPSORT_DEVICE chooses the device.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';

import { MemoryVectorStore } from '@langchain/classic/vectorstores/memory';
import { Document } from '@langchain/core/documents';
import { FakeEmbeddings } from '@langchain/core/utils/testing';

import { HipsortVectorStore } from '../lib/adapters/langchain/index.js';
import { nearest, openDevice, quantile } from '../lib/index.js';

const [rows = 100_000, d = 512] = process.argv.slice(2).map(Number);
const [K, AT_ONCE, ADDED_AT_ONCE] = [10, 64, 500];

const device = openDevice();
const embeddings = new FakeEmbeddings();
const documents = Array.from(
  { length: rows },
  (_, i) => new Document({ pageContent: `${i}`, metadata: { tenant: i % 100 } }),
);

function randomVectors(count: number): number[][] {
  return Array.from({ length: count }, () => Array.from({ length: d }, () => Math.random() - 0.5));
}

/** The median milliseconds of each job. They take turns, so that they meet the same noise. */
async function medians(runs: number, ...jobs: (() => Promise<unknown>)[]): Promise<number[]> {
  const times = new Float64Array(jobs.length * runs);
  for (let run = 0; run < runs; run++) {
    for (const [i, job] of jobs.entries()) {
      const start = performance.now();
      await job();
      times[i * runs + run] = performance.now() - start;
    }
  }
  return [...quantile(times, 0.5, { shape: [jobs.length, runs] })];
}

function report(job: string, [ms, floorMs]: number[], floor: string, most?: number): void {
  const ratio = ms! / floorMs!;
  const verdict = most && `; target ${most}×: ${ratio <= most ? 'met' : 'MISSED'}`;
  console.log(`${job}: ${ms!.toFixed(2)} ms, ${ratio.toPrecision(3)}× ${floor}${verdict ?? ''}`);
}

/** It ends with an empty cache, so that every size pays for its memory. */
const adding = (count: number, source: number[][]) => async (): Promise<void> => {
  const store = new HipsortVectorStore(embeddings, { device });
  for (let start = 0; start < count; start += ADDED_AT_ONCE) {
    const some = documents.slice(start, Math.min(start + ADDED_AT_ONCE, count));
    const first = start % source.length;
    await store.addVectors(source.slice(first, first + some.length), some);
  }
  await device.synchronize();
  store.dispose();
  device.trim();
};

async function reportAdding(job: string, source: number[][]): Promise<void> {
  const times = await medians(5, adding(rows, source), adding(Math.floor(rows / 10), source));
  report(job, times, 'adding a tenth', 12);
}

console.log(`${rows} synthetic documents of ${d} float32 on ${device.name}, top ${K}`);
await reportAdding(`adding ${ADDED_AT_ONCE} a call, as they arrive`, randomVectors(ADDED_AT_ONCE));
const vectors = randomVectors(rows);
await reportAdding("the same, with all vectors on JavaScript's heap", vectors);

const queries = vectors.slice(0, AT_ONCE);
const flat = new Float32Array(rows * d);
vectors.forEach((vector, row) => flat.set(vector, row * d));
using store = new HipsortVectorStore(embeddings, { device });
await store.addVectors(vectors, documents);
using resident = device.upload(flat, { shape: [rows, d] });
const direct = (some: number[][]) => async (): Promise<void> => {
  using found = nearest(resident, some, K, { metric: 'cosine' });
  await Promise.all([found.indices.download(), found.values.download()]);
};
const searching =
  (count: number, filterOf?: (i: number) => HipsortVectorStore['FilterType']) => () =>
    Promise.all(
      queries
        .slice(0, count)
        .map((query, i) => store.similaritySearchVectorWithScore(query, K, filterOf?.(i))),
    );
const [one, all] = [direct(queries.slice(0, 1)), direct(queries)];
const byObject = (tenant: number) => ({ tenant });
const byFunction = (): HipsortVectorStore['FilterType'] => (document) =>
  document.metadata.tenant === 0;

report('a search', await medians(41, searching(1), one), 'nearest', 1.2);
report('with a filter that keeps 1%', await medians(41, searching(1, byObject), one), 'nearest', 1);
report(
  'with that filter as a function',
  await medians(11, searching(1, byFunction), one),
  'nearest',
);
report(`${AT_ONCE} at once`, await medians(11, searching(AT_ONCE), all), 'one batch', 1.5);
report('each with its own 1%', await medians(11, searching(AT_ONCE, byObject), all), 'one batch');

const peer = new MemoryVectorStore(embeddings);
await peer.addVectors(vectors, documents);
const searchPeer = () => peer.similaritySearchVectorWithScore(queries[0]!, K);
report("MemoryVectorStore's search", await medians(3, searchPeer, searching(1)), 'ours');

const folder = await mkdtemp(join(tmpdir(), 'hipsort-bench-'));
try {
  const path = join(folder, 'store.arrow');
  const load = async () => (await HipsortVectorStore.load(path, embeddings, { device })).dispose();
  // The first save imports apache-arrow.
  await new HipsortVectorStore(embeddings, { device }).save(path);
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await setTimeout(5);
  using other = new HipsortVectorStore(embeddings, { device });
  const addAll = () => other.addVectors(vectors, documents);
  const [addMs, saveMs, loadMs] = await medians(1, addAll, () => store.save(path), load);
  const figures = Object.entries({
    'adding all in one call': addMs!,
    save: saveMs!,
    load: loadMs!,
    "the event loop's longest wait meanwhile": delays.max / 1e6,
  });
  for (const [name, ms] of figures) console.log(`${name}: ${ms.toFixed(0)} ms`);
} finally {
  await rm(folder, { recursive: true });
}
