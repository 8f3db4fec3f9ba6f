// Logits to draw from, and checks of a seed's token against the float64 reference.
import { expect } from 'vitest';

import { distributionOf } from '../../lib/verify/reference/filters.js';
import { logSumExp } from '../../lib/verify/reference/sampling.js';
import { randomWords } from './data.js';
import { gpus } from './devices.js';

/** Settles how the GPUs draw from narrow rows: with their own kernel, or with those of wide rows. */
export function drawNarrowRowsAs(kind: 'narrow' | 'wide') {
  for (const { addon, index } of gpus) {
    addon.setCrossovers(index, { narrowDraws: kind === 'narrow' ? 0 : Infinity });
  }
}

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

/** `use` is 0 for the draw, and 1 for XTC's coin. */
export function randomOf(seed, step = 0, use = 0) {
  const key = BigInt.asUintN(64, BigInt(seed));
  const [low, high] = philox([BigInt(step), BigInt(use), 0n, 0n], [key & 0xffffffffn, key >> 32n]);
  return (high << 32n) | low;
}

export const coinOf = (seed, step) => Number(randomOf(seed, step, 1) >> 40n) / 2 ** 24;

/** The probability of each token. `slack` moves each filter's edge by that share. */
export function referenceChances(logits, options, slack = 0, coin = 0) {
  const kept = distributionOf(Float32Array.from(logits), options, { slack, coin });
  const chances = new Float64Array(logits.length);
  kept.tokens.forEach((token, i) => (chances[token] = kept.chances[i]));
  return chances;
}

/**
 * Gives a check that a token is the one which the reference draws with a seed and a step. A token too
 * many or too few in the kept set moves every boundary, so this checks that set too.
 */
export function drawChecker(logits, options) {
  const variantsWith = (coin) =>
    [1e-5, -1e-5].map((slack) => {
      let sum = 0;
      const chances = referenceChances(logits, options, slack, coin);
      return { chances, through: chances.map((chance) => (sum += chance)) };
    });
  const known = [];
  return (token, seed, step, what = '') => {
    const coin = options.xtc && coinOf(seed, step) < Math.fround(options.xtc.probability) ? 0 : 1;
    const variants = (known[coin] ??= variantsWith(coin));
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

/** NaN counts as −Infinity, and tokens of +Infinity share all the mass. */
export function referenceLogprobs(logits) {
  const clean = Float32Array.from(logits, (logit) => (Number.isNaN(logit) ? -Infinity : logit));
  const finite = clean.includes(Infinity)
    ? clean.map((logit) => (logit === Infinity ? 0 : -Infinity))
    : clean;
  const offset = logSumExp(finite);
  return Array.from(finite, (logit) => (logit === -Infinity ? logit : logit - offset));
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
