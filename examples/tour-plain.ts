// The tour's jobs in plain JavaScript, as a careful programmer would write them without a library.

/** Keeps the best so far in order, and looks closer only at what beats the last of them. */
export function topk(row: Float32Array, k: number): number[] {
  const best: number[] = [];
  let cutoff = -Infinity;
  for (let i = 0; i < row.length; i++) {
    if (row[i]! <= cutoff) continue;
    let at = Math.min(best.length, k - 1);
    for (; at > 0 && row[best[at - 1]!]! < row[i]!; at--) best[at] = best[at - 1]!;
    best[at] = i;
    if (best.length === k) cutoff = row[best[k - 1]!]!;
  }
  return best;
}

interface Request {
  temperature: number;
  topK: number;
  topP: number;
  repetitionPenalty: number;
  prompt: number[];
}

const total = (numbers: Iterable<number>): number => [...numbers].reduce((a, b) => a + b);

/** The tokens that a request may draw, with their weights. */
export function candidates(logits: Float32Array, request: Request): Map<number, number> {
  const { temperature, topK, topP, repetitionPenalty: penalty, prompt } = request;
  const row = logits.slice();
  for (const token of prompt) {
    row[token] = logits[token]! > 0 ? logits[token]! / penalty : logits[token]! * penalty;
  }
  const best = topk(row, topK);
  const weights = best.map((token) => Math.exp((row[token]! - row[best[0]!]!) / temperature));
  const kept = new Map<number, number>();
  for (let i = 0, missing = topP * total(weights); missing > 0; missing -= weights[i++]!) {
    kept.set(best[i]!, weights[i]!);
  }
  return kept;
}

export function draw(weights: Map<number, number>): number | undefined {
  let point = Math.random() * total(weights.values());
  return [...weights].find(([, weight]) => (point -= weight) < 0)?.[0];
}

export function dotProducts(vectors: Float32Array, query: Float32Array): Float32Array {
  const d = query.length;
  const products = new Float32Array(vectors.length / d);
  for (let row = 0; row < products.length; row++) {
    let sum = 0;
    for (let i = 0; i < d; i++) sum += vectors[row * d + i]! * query[i]!;
    products[row] = sum;
  }
  return products;
}

export function order(length: number, compare: (i: number, j: number) => number): number[] {
  return Array.from({ length }, (_, i) => i).sort(compare);
}

/** In the order of the keys. */
export function mediansBy(keys: Int16Array, values: Int16Array): number[] {
  const groups = new Map<number, number[]>();
  keys.forEach((key, row) => {
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(values[row]!);
  });
  return Array.from(Int16Array.from(groups.keys()).sort(), (key) => {
    const sorted = Int16Array.from(groups.get(key)!).sort();
    return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
  });
}
