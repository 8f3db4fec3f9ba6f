// Sampling as the docs describe it, in float64 and with a full sort, sharing no code with the library.
import { expect } from 'vitest';

import { randomWords, range } from './data.js';

export function normalLogits(length, spread = 2, seed = 1) {
  const next = randomWords(seed);
  const uniform = () => (next() + 0.5) / 2 ** 32;
  return new Float32Array(length).map(
    () => spread * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()),
  );
}

export function philox(counter, key) {
  let [a, b, c, d] = counter;
  let [low, high] = key;
  const word = (value) => BigInt.asUintN(32, value);
  for (let round = 0; round < 10; round++) {
    const [first, second] = [0xd2511f53n * a, 0xcd9e8d57n * c];
    [a, b, c, d] = [
      (second >> 32n) ^ b ^ low,
      word(second),
      (first >> 32n) ^ d ^ high,
      word(first),
    ];
    [low, high] = [word(low + 0x9e3779b9n), word(high + 0xbb67ae85n)];
  }
  return [a, b, c, d];
}

export function randomOf(seed, step = 0) {
  const key = BigInt.asUintN(64, BigInt(seed));
  const [low, high] = philox([BigInt(step), 0n, 0n, 0n], [key & 0xffffffffn, key >> 32n]);
  return (high << 32n) | low;
}

const ORDERS = {
  transformers: ['temperature', 'topK', 'topP', 'minP'],
  vllm: ['temperature', 'minP', 'topK', 'topP'],
  'llama.cpp': ['topK', 'topP', 'minP', 'temperature'],
};

const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** The probability of each token. `slack` moves the top-p and min-p boundaries by that share. */
export function referenceChances(logits, options, slack = 0) {
  const {
    temperature = 1,
    topK = 0,
    topP = 1,
    minP = 0,
    order = 'transformers',
    topPMass,
  } = options;
  const all = range(logits.length).filter((token) => logits[token] > -Infinity);
  let kept = all.toSorted((a, b) => (logits[a] === logits[b] ? 0 : logits[b] - logits[a]));
  const best = logits[kept[0]];
  let divisor = 1;
  const weightOf = (token) =>
    logits[token] === best ? 1 : Math.exp((logits[token] - best) / divisor);
  const steps = {
    temperature: () => (divisor = temperature),
    topK: () => (kept = topK > 0 ? kept.slice(0, topK) : kept),
    minP: () => (kept = kept.filter((token) => weightOf(token) >= Math.min(1, minP * (1 - slack)))),
    topP() {
      if (topP === 1) return;
      let missing = topP * (1 + slack) * total((topPMass === 'full' ? all : kept).map(weightOf));
      let count = 0;
      do missing -= weightOf(kept[count++]);
      while (missing > 0 && count < kept.length);
      kept = kept.slice(0, count);
    },
  };
  if (temperature === 0) kept = kept.slice(0, 1);
  else for (const step of ORDERS[order]) steps[step]();
  const mass = total(kept.map(weightOf));
  const chances = new Float64Array(logits.length);
  for (const token of kept) chances[token] = weightOf(token) / mass;
  return chances;
}

/**
 * Gives a check that a token is the one which the reference draws with a seed and a step. A token too
 * many or too few in the kept set moves every boundary, so this checks that set too.
 */
export function drawChecker(logits, options) {
  const variants = [1e-5, -1e-5].map((slack) => {
    let sum = 0;
    const chances = referenceChances(logits, options, slack);
    return { chances, through: chances.map((chance) => (sum += chance)) };
  });
  return (token, seed, step, what = '') => {
    const point = Number(randomOf(seed, step)) / 2 ** 64;
    const fits = ({ chances, through }) =>
      token === -1
        ? !(through.at(-1) > 0)
        : chances[token] > 0 &&
          point < through[token] + 1e-6 &&
          point > through[token] - chances[token] - 1e-6;
    if (variants.some(fits)) return;
    const wanted = variants[0].through.findIndex((sum) => sum > point);
    expect.fail(
      `drew ${token}, not ${wanted}, with seed ${seed} and ${JSON.stringify({ ...options, seed: undefined })} ${what}`,
    );
  };
}

export function referenceLogprobs(logits) {
  const clean = Array.from(logits, (logit) => (Number.isNaN(logit) ? -Infinity : logit));
  const best = clean.reduce((a, b) => Math.max(a, b));
  const below = clean.map((logit) =>
    logit === -Infinity ? logit : logit === best ? 0 : logit - best,
  );
  const logSum = Math.log(total(below.map(Math.exp)));
  return below.map((value) => (value === -Infinity ? value : value - logSum));
}

export function maskOf(width, allows) {
  const words = new Uint32Array(Math.ceil(width / 32));
  for (let token = 0; token < width; token++) if (allows(token)) words[token >>> 5] |= 1 << token;
  return words;
}

export function repeated(row, times) {
  const rows = new row.constructor(row.length * times);
  for (let i = 0; i < times; i++) rows.set(row, i * row.length);
  return rows;
}

/** Peaked, as a model's logits are: rank r has −1.5 ln r, and the ranks are shuffled. */
export function zipfLogits(width, seed = 1) {
  const next = randomWords(seed);
  const logits = new Float32Array(width);
  for (let rank = 0; rank < width; rank++) {
    const other = (next() >>> 4) % (rank + 1);
    logits[rank] = logits[other];
    logits[other] = -1.5 * Math.log(rank + 1);
  }
  return logits;
}
