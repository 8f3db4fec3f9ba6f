import { bitsOf, CLASSES } from './reference.js';

/** A seeded source of 32-bit integers. */
export function randomWords(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.imul(state, 0x2545f491) >>> 0;
  };
}

/** Every bit is random, so floats include NaNs of both signs and subnormals. */
export function randomBits(dtype, length, seed = 1) {
  const Class = CLASSES[dtype];
  const words = new Uint32Array(Math.ceil((length * Class.BYTES_PER_ELEMENT) / 4));
  const next = randomWords(seed);
  for (let i = 0; i < words.length; i++) words[i] = next();
  return new Class(words.buffer, 0, length);
}

const INFINITY = {
  float16: 0x7c00n,
  bfloat16: 0x7f80n,
  float32: 0x7f800000n,
  float64: 0x7ffn << 52n,
};

function fromBits(dtype, length, bitsAt) {
  const data = new CLASSES[dtype](length);
  const bits = bitsOf(data);
  const size = 8 * data.BYTES_PER_ELEMENT;
  const sign = 1n << BigInt(size - 1);
  const infinity = INFINITY[dtype] ?? sign - 2n;
  for (let i = 0; i < length; i++) {
    const value = BigInt.asUintN(size, bitsAt(i, sign, infinity));
    bits[i] = size === 64 ? value : Number(value);
  }
  return data;
}

/** Zeros, infinities, NaNs and the integers' limits. */
function edge(word, sign, infinity) {
  const magnitudes = [0n, 1n, infinity, infinity + 1n, sign - 1n, infinity - 1n];
  return magnitudes[(word >>> 8) % magnitudes.length] | (word & 0x10 ? sign : 0n);
}

/** Each gives the bits of element `i`. */
const PATTERNS = {
  edges: (next) => (_, sign, infinity) => edge(next(), sign, infinity),
  equal: () => (_, sign) => sign / 4n,
  few: (next) => (_, sign) => (sign / 8n) * BigInt((next() >>> 8) % 5),
  clustered: (next) => (_, sign) => sign / 2n + BigInt((next() >>> 8) % 4096),
  ascending: (_, length) => (i, _sign, infinity) => (infinity * BigInt(i)) / BigInt(length),
  descending: (_, length) => (i, _sign, infinity) =>
    (infinity * BigInt(length - i)) / BigInt(length),
  periodic: (next) => (i, sign) => (sign / 128n) * BigInt(i % 64) + BigInt(next() >>> 31),
  sparse: (next) => (_, sign, infinity) =>
    next() >>> 22 === 0 ? BigInt(next()) % infinity : sign | infinity,
};

export const PATTERN_NAMES = ['random', ...Object.keys(PATTERNS)];

export function patterned(pattern, dtype, length, seed = 1) {
  if (pattern === 'random') return randomBits(dtype, length, seed);
  return fromBits(dtype, length, PATTERNS[pattern](randomWords(seed), length));
}

export function finiteFloats(length, seed = 1) {
  const next = randomWords(seed);
  return new Float32Array(length).map(() => (next() - next()) / 2 ** 30);
}

export const range = (length, first = 0, step = 1) =>
  Array.from({ length }, (_, i) => first + i * step);

/** Offsets for segments of these lengths, with `before` elements ahead of the first. */
export function offsetsOf(lengths, before = 0) {
  let end = before;
  return Int32Array.from([0, ...lengths], (length) => (end += length));
}

/** Lengths that reach each branch of a ragged operation: empty, tiny, and far past a block. */
export function mixedLengths(seed, longest = 9000) {
  const next = randomWords(seed);
  const short = (count, most) => Array.from({ length: count }, () => (next() >>> 8) % most);
  return [0, ...short(300, 4), longest, 0, 0, ...short(40, 300), 3840, 1, 0];
}
