// The filters and the temperature in plain JavaScript and float64, one stage after another.
import type { FilterOrder, FilterStage } from '../../sampling/index.js';
import { byValue, firstInOrder, positions } from './order.js';

export interface Filters {
  temperature?: number;
  topK?: number;
  topP?: number;
  minP?: number;
  topNSigma?: number;
  typicalP?: number;
  xtc?: { probability?: number; threshold?: number };
  order?: FilterOrder;
  topPMass?: 'kept' | 'full';
}

/** What the options leave open. */
export interface Choices {
  /** Moves each filter's edge outwards by this share, as rounding might. */
  slack?: number;
  /** XTC's coin, from 0 to 1. It acts below its probability. */
  coin?: number;
}

export type Logits = Float32Array<ArrayBuffer>;

const ORDERS: Record<FilterOrder & string, readonly FilterStage[]> = {
  transformers: ['temperature', 'topNSigma', 'topK', 'topP', 'minP', 'typicalP', 'xtc'],
  vllm: ['temperature', 'topNSigma', 'minP', 'topK', 'topP', 'typicalP', 'xtc'],
  'llama.cpp': ['topNSigma', 'topK', 'typicalP', 'topP', 'minP', 'xtc', 'temperature'],
};

const BEST_FIRST = { descending: true, nan: 'last' } as const;

export function bestTokens(logits: Logits, k: number): number[] {
  return firstInOrder(logits, { start: 0, end: logits.length }, k, BEST_FIRST);
}

/** Those that are on, in their order. */
export function stagesOf(filters: Filters): FilterStage[] {
  const { temperature = 1, topK = 0, topP = 1, minP = 0, topNSigma = 0, typicalP = 1 } = filters;
  const { xtc, order = 'transformers' } = filters;
  const isOn = {
    temperature: temperature !== 1,
    topK: topK > 0,
    topP: topP < 1,
    minP: minP > 0,
    topNSigma: topNSigma > 0,
    typicalP: typicalP < 1,
    xtc: (xtc?.probability ?? 0) > 0,
  };
  return (typeof order === 'string' ? ORDERS[order] : order).filter((stage) => isOn[stage]);
}

function total(values: Float64Array): number {
  return values.reduce((sum, value) => sum + value, 0);
}

/** The tokens that are still kept. They are best first whenever a stage follows. */
class Kept {
  #tokens: Int32Array;
  #divisor = 1;

  constructor(
    readonly logits: Logits,
    readonly filters: Filters,
    readonly choices: Required<Choices>,
  ) {
    const stages = stagesOf(filters);
    const first = stages.find((stage) => stage !== 'temperature' || filters.temperature === 0);
    const most = first === 'temperature' ? 1 : first === 'topK' ? filters.topK : undefined;
    const all = most ? Int32Array.from(bestTokens(logits, most)) : positions(logits.length);
    const infinite = all.some((token) => logits[token] === Infinity);
    this.#tokens = all.filter((i) => (infinite ? logits[i] === Infinity : logits[i]! > -Infinity));
    if (first && !most) this.#tokens.sort(byValue(logits, BEST_FIRST));
    if (this.#tokens.length > 0) for (const stage of stages) this[stage]();
  }

  get tokens(): Int32Array {
    return this.#tokens;
  }

  chances(): Float64Array {
    const weights = this.#weights();
    const mass = total(weights);
    return weights.map((weight) => weight / mass);
  }

  temperature(): void {
    if (this.filters.temperature === 0) this.#keep(0, 1);
    else this.#divisor = this.filters.temperature!;
  }

  topK(): void {
    this.#keep(0, this.filters.topK);
  }

  topP(): void {
    const all = this.filters.topPMass === 'full' ? positions(this.logits.length) : this.#tokens;
    const peak = this.#peakOf(all);
    let missing = this.filters.topP! * (1 + this.choices.slack) * total(this.#weights(all, peak));
    const last = this.#weights(this.#tokens, peak).findIndex((weight) => (missing -= weight) <= 0);
    if (last >= 0) this.#keep(0, last + 1);
  }

  minP(): void {
    const least = Math.min(1, this.filters.minP! * (1 - this.choices.slack));
    this.#keep(0, this.#weights().findLastIndex((weight) => weight >= least) + 1);
  }

  topNSigma(): void {
    const values = Float64Array.from(this.#tokens, (token) => this.logits[token]!);
    if (values[0] === Infinity) return;
    const mean = total(values) / values.length;
    const deviation = Math.sqrt(total(values.map((value) => (value - mean) ** 2)) / values.length);
    const least = values[0]! - this.filters.topNSigma! * deviation * (1 + this.choices.slack);
    this.#keep(0, values.findLastIndex((value) => value >= least) + 1);
  }

  /** The kept tokens grow from the entropy, by whichever neighbour has the nearer surprise. */
  typicalP(): void {
    const { slack } = this.choices;
    const chances = this.chances();
    const surprises = chances.map((chance) => -Math.log(chance));
    const entropy = total(chances.map((chance, i) => chance && chance * surprises[i]!));
    // Equal tokens are all at the entropy, however that is rounded.
    const centre = chances.every((chance) => [0, chances[0]].includes(chance))
      ? surprises[0]!
      : entropy + slack;
    let start = surprises.findLastIndex((surprise) => surprise < centre) + 1;
    let end = start;
    for (let mass = 0; mass <= this.filters.typicalP! * (1 + slack);) {
      const above = start > 0 ? centre - surprises[start - 1]! : Infinity;
      const below = (surprises[end] ?? Infinity) - centre;
      if (above === Infinity && below === Infinity) break;
      mass += chances[above < below ? --start : end++]!;
    }
    this.#keep(start, end);
  }

  xtc(): void {
    const { probability, threshold = 0.1 } = this.filters.xtc!;
    if (this.choices.coin >= Math.fround(probability!)) return;
    const least = threshold * (1 + this.choices.slack);
    this.#keep(
      Math.max(
        this.chances().findLastIndex((chance) => chance >= least),
        0,
      ),
    );
  }

  #keep(start: number, end?: number): void {
    this.#tokens = this.#tokens.subarray(start, end);
  }

  #peakOf(tokens: Int32Array): number {
    return tokens.reduce((peak, i) => (this.logits[i]! > peak ? this.logits[i]! : peak), -Infinity);
  }

  #weights(tokens = this.#tokens, peak = this.#peakOf(tokens)): Float64Array {
    return new Float64Array(tokens.length).map((_, i) => {
      const logit = this.logits[tokens[i]!]!;
      return logit === peak ? 1 : Math.exp((logit - peak) / this.#divisor) || 0;
    });
  }
}

/** The tokens that can be drawn, each with its probability. */
export function distributionOf(
  logits: Logits,
  filters: Filters,
  { slack = 0, coin = 0 }: Choices = {},
): { tokens: Int32Array; chances: Float64Array } {
  const kept = new Kept(logits, filters, { slack, coin });
  return { tokens: kept.tokens, chances: kept.chances() };
}
