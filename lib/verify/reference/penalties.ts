// What changes a row's logits before the filters, in plain JavaScript, from lists of tokens.
import type { Logits } from './filters.js';

export interface Dry {
  multiplier?: number;
  base?: number;
  allowedLength?: number;
  window?: number;
  breakers?: readonly (readonly number[])[];
}

export interface Penalties {
  bias?: Map<number, number> | undefined;
  prompt?: readonly number[];
  output?: readonly number[];
  repetitionPenalty?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  penaltyWindow?: number;
  penalizePrompt?: boolean;
  dry?: Dry;
}

/** What comes with one draw. */
export interface StepOptions {
  allows?: ((token: number) => boolean) | undefined;
  stepBias?: Map<number, number> | undefined;
}

const { fround } = Math;

function startOf(text: readonly number[], window: number): number {
  return window < 0 ? 0 : Math.max(text.length - window, 0);
}

function penalise(logits: Logits, text: readonly number[], request: Penalties): void {
  const { prompt = [], penaltyWindow = -1, penalizePrompt = false } = request;
  const { repetitionPenalty = 1, frequencyPenalty = 0, presencePenalty = 0 } = request;
  const counts = new Map<number, number>();
  for (let i = startOf(text, penaltyWindow); i < text.length; i++) {
    const counted = penalizePrompt || i >= prompt.length ? 1 : 0;
    if (text[i]! >= 0) counts.set(text[i]!, (counts.get(text[i]!) ?? 0) + counted);
  }
  for (const [token, count] of counts) {
    if (logits[token]! > 0) logits[token]! /= fround(repetitionPenalty);
    else logits[token]! *= fround(repetitionPenalty);
    if (count === 0) continue;
    logits[token]! -= fround(fround(count * fround(frequencyPenalty)) + fround(presencePenalty));
  }
}

/** How many tokens follow the breaker that starts last, or the longest of those that start there. */
function tokensAfterBreaker(text: readonly number[], breakers: Dry['breakers'] & {}): number {
  for (let start = text.length - 1; start >= 0; start--) {
    const found = breakers.filter((breaker) => breaker.every((id, i) => id === text[start + i]));
    if (found.length > 0) return text.length - start - Math.max(...found.map((own) => own.length));
  }
  return text.length;
}

function penaliseRepeats(logits: Logits, whole: readonly number[], dry: Dry): void {
  const { multiplier = 0, base = 1.75, allowedLength = 2, window = -1, breakers = [] } = dry;
  const text = whole.slice(startOf(whole, window));
  const longest = tokensAfterBreaker(text, breakers);
  const lengths = new Map<number, number>();
  for (let next = 1; next < text.length; next++) {
    let length = 0;
    const matches = (token = -1): boolean => token >= 0 && token === text.at(-1 - length);
    while (length < longest && matches(text[next - 1 - length])) length++;
    if (length < allowedLength || text[next]! < 0) continue;
    lengths.set(text[next]!, Math.max(lengths.get(text[next]!) ?? 0, length));
  }
  const mostExponent = Math.ceil(128 / Math.log2(fround(base))) - 1;
  for (const [token, length] of lengths) {
    if (breakers.some((breaker) => breaker.length === 1 && breaker[0] === token)) continue;
    const power = fround(base) ** Math.min(length - allowedLength, mostExponent);
    logits[token]! -= fround(fround(multiplier) * fround(power));
  }
}

/** A row as the filters see it. It is `raw` itself if nothing changes it. */
export function processedLogits(
  raw: Logits,
  request: Penalties,
  { allows, stepBias }: StepOptions = {},
): Logits {
  const { bias, prompt = [], output = [], dry } = request;
  const text = [...prompt, ...output];
  if (!allows && !bias && !stepBias && text.length === 0) return raw;
  const logits = raw.slice();
  for (const [token, added] of [...(bias ?? []), ...(stepBias ?? [])]) {
    logits[token]! += fround(added);
  }
  penalise(logits, text, request);
  if (dry) penaliseRepeats(logits, text, dry);
  return allows ? logits.map((logit, token) => (allows(token) ? logit : -Infinity)) : logits;
}
