// The whole jobs that --headlines picks from the suite, for readers who don't know the calls yet.
import { nameOf, type Case } from '../lib/cli/bench/report.js';

export interface Headline {
  /** Of a standard case. */
  name: string;
  title: string;
  /** What a user would otherwise call. */
  peer: keyof typeof PEER_TITLES;
}

export const PEER_TITLES = {
  torch: 'PyTorch',
  javascript: 'plain JavaScript',
  usearch: 'usearch',
  duckdb: 'DuckDB',
};

export const HEADLINES: readonly Headline[] = [
  {
    name: 'sample k=50 p=0.9 float32 1 × 151,936, normal',
    title: 'Draw a token from 151,936 logits, by top-k and top-p',
    peer: 'torch',
  },
  {
    name: 'next bfloat16 256 × 151,936, k 40, repetition, zipf',
    title: 'Draw for 256 requests, with a repetition penalty',
    peer: 'torch',
  },
  {
    name: 'top-8 float32 65,536 × 256, normal',
    title: 'Route 65,536 tokens to their best 8 of 256 experts',
    peer: 'torch',
  },
  {
    name: 'nearest k=10 float16 1,000,000 × 768, cosine, 1 query, normal',
    title: 'Find the 10 nearest of a million embeddings',
    peer: 'torch',
  },
  {
    name: 'groupBy float32 1 × 16,777,216, and three quantiles of 1,000 groups, normal',
    title: 'Take percentiles of 17 million rows in 1,000 groups',
    peer: 'torch',
  },
  {
    name: 'sample k=50 p=0.9 float32 1 × 151,936, typed, with out, normal',
    title: 'Draw a token from 151,936 logits, by top-k and top-p',
    peer: 'javascript',
  },
  {
    name: 'nearest k=10 float32 200,000 × 384, cosine, 1 query, typed, normal',
    title: 'Find the 10 nearest of 200,000 embeddings, exactly',
    peer: 'usearch',
  },
  {
    name: 'groupBy int64 1 × 3,000,000, and three quantiles by origin, typed, flights delay',
    title: 'Take percentiles of 3 million flights, by airport',
    peer: 'duckdb',
  },
  {
    name: 'sortTable of 3,000,000 rows, by origin and delay, typed, flights',
    title: 'Sort a table of 3 million flights by two columns',
    peer: 'duckdb',
  },
];

export function headlineOf(given: Case): Headline | undefined {
  const own = nameOf(given);
  return HEADLINES.find(({ name }) => name === own);
}
