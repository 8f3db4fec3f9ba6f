// Kept tokens and their probabilities, against libllama's sampler chain.
import { expect, test } from 'vitest';

import { keptByLlama, LLAMA_PREFIX } from '../../bench/llama.js';
import { createSampler } from '../../lib/index.js';
import { distributionOf } from '../../lib/verify/reference/filters.js';
import { processedLogits } from '../../lib/verify/reference/penalties.js';
import { range } from '../support/data.js';
import { isMissing } from '../support/neighbours.js';
import { requestMaker } from '../support/random-requests.js';
import { normalLogits, zipfLogits } from '../support/sampling.js';

const JOBS = 3000;

function jobOf(seed) {
  const maker = requestMaker(seed);
  const width = Math.floor(maker.between(3, 1500));
  const made = maker.below(2)
    ? zipfLogits(width, seed)
    : normalLogits(width, maker.between(0.3, 6), seed);
  const masked = maker.among(0, 0, 0.5);
  const logits = made.map((logit, id) =>
    id > 2 && maker.between(0.1, 1) < masked ? -Infinity : logit,
  );
  const likely = range(width)
    .sort((a, b) => logits[b] - logits[a] || 0)
    .slice(0, 4);
  const penalties = {
    repetitionPenalty: maker.between(0.9, 1.5),
    frequencyPenalty: maker.between(0.01, 0.2),
    presencePenalty: maker.between(0.01, 1),
    penaltyWindow: maker.among(-1, 0, 5, 64),
    penalizePrompt: true,
  };
  const request = {
    ...maker.filters(),
    ...maker.among({}, penalties),
    ...maker.among({}, { dry: maker.dry(likely) }),
    prompt: maker.text(maker.below(80), likely),
    output: maker.text(maker.below(9), likely),
  };
  return { logits, request };
}

function keptByUs({ logits, request }) {
  const vocab = logits.length;
  using sampler = createSampler({ device: 'cpu', vocab, slots: 1, topLogprobs: vocab });
  sampler.set(0, { ...request, logprobsOf: 'processed' });
  const { tokens, logprobs } = sampler.next(logits).top;
  const kept = new Map(Array.from(tokens, (token, i) => [token, Math.exp(logprobs[i])]));
  kept.delete(-1);
  return kept;
}

function agree(ours, theirs) {
  const isNear = ([token, chance]) => Math.abs(chance - theirs.get(token)) <= 1e-4 * chance + 1e-7;
  return ours.size === theirs.size && [...ours].every(isNear);
}

/** Whether rounding, or the order of equal logits, could change the kept tokens. */
function isOnAnEdge({ logits, request }) {
  const seen = processedLogits(logits, request);
  const keptOf = (row, slack) => distributionOf(row, request, { slack }).tokens.toSorted();
  const mirrored = keptOf(seen.toReversed(), 0).map((token) => seen.length - 1 - token);
  const sets = [keptOf(seen, 2e-5), keptOf(seen, -2e-5), mirrored.sort()];
  return new Set(sets.map(String)).size > 1;
}

test.skipIf(isMissing(!!LLAMA_PREFIX, "set HIPSORT_LLAMA_PREFIX to conda-forge's llama.cpp"))(
  `${JOBS} random rows, settings and orders keep what libllama keeps`,
  () => {
    const jobs = range(JOBS).map(jobOf);
    const theirs = keptByLlama(jobs);
    const differing = jobs.filter((job, i) => !agree(keptByUs(job), theirs[i]));
    expect(differing.filter((job) => !isOnAnEdge(job)).map(({ request }) => request)).toEqual([]);
    expect(differing.length).toBeLessThan(JOBS / 100);
  },
);
