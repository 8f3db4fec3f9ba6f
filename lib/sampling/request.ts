// The options of one draw.
import { badArgument } from '../common/errors.js';
import { isList, numbersOf } from '../common/lists.js';
import { knownOptions } from '../common/options.js';
import { OPTIONAL, type Convert } from '../ops/parameters.js';
import type { Bias } from './bias.js';

/** A filter, or the temperature. */
export type FilterStage =
  'topNSigma' | 'topK' | 'typicalP' | 'topP' | 'minP' | 'xtc' | 'temperature';

/**
 * A list of stages, each at most once, or the order of an engine:
 * - `'transformers'`: temperature, top-n-sigma, top-k, top-p, min-p, typical-p, XTC.
 * - `'vllm'`: the same, with min-p before top-k.
 * - `'llama.cpp'`: top-n-sigma, top-k, typical-p, top-p, min-p, XTC, temperature.
 */
export type FilterOrder = 'transformers' | 'vllm' | 'llama.cpp' | readonly FilterStage[];

/**
 * XTC ("exclude top choices") drops every token whose probability reaches the threshold, except the
 * least likely of them.
 */
export interface XtcOptions<Numbers = never> {
  /** The share of steps at which it acts. The default, 0, is off. */
  probability?: number | Numbers | null | undefined;
  /**
   * The probability from which a token is dropped, among the tokens still kept. The default is 0.1.
   */
  threshold?: number | Numbers | null | undefined;
}

/**
 * DRY ("don't repeat yourself"): a token that would extend a repeat of n ≥ `allowedLength` tokens loses
 * multiplier × base^(n − allowedLength).
 */
export interface DryOptions {
  /** The penalty for a repeat of exactly `allowedLength` tokens. The default, 0, is off. */
  multiplier?: number | null | undefined;
  /** How much each further token multiplies the penalty, from 1 up. The default is 1.75. */
  base?: number | null | undefined;
  /** The length from which extending a repeat is penalised. The default is 2. */
  allowedLength?: number | null | undefined;
  /** Only this many last tokens of prompt and output count. The default, −1, is all. */
  window?: number | null | undefined;
  /** Sequences of tokens that no repeat spans. A breaker of one token is never penalised. */
  breakers?: readonly ArrayLike<number | bigint>[] | null | undefined;
}

/**
 * What decides a draw. `null` means an option's default. In `sample`, the type parameters add the
 * forms with one value a row.
 */
export interface RequestOptions<Numbers = never, Seeds = never, Biases = never> {
  /** Divides the logits. The default is 1. Zero takes the best token, with ties to the lower id. */
  temperature?: number | Numbers | null | undefined;
  /** Keeps exactly this many tokens. The default, 0, keeps all, and so does −1. */
  topK?: number | Numbers | null | undefined;
  /** Keeps the fewest most likely tokens whose probabilities add up to this. The default is 1. */
  topP?: number | Numbers | null | undefined;
  /** Keeps tokens with at least this share of the best one's probability. The default is 0. */
  minP?: number | Numbers | null | undefined;
  /** Keeps logits within this many standard deviations of the best. The default, 0, keeps all. */
  topNSigma?: number | Numbers | null | undefined;
  /** Keeps the tokens whose surprise is nearest the entropy, until their mass passes this. Default 1. */
  typicalP?: number | Numbers | null | undefined;
  /** Sometimes drops the most likely tokens. It is off by default. */
  xtc?: XtcOptions<Numbers> | null | undefined;
  /**
   * The order of the filters and the temperature. The default is `'transformers'`. A list must have
   * every stage that is on.
   */
  order?: FilterOrder | null | undefined;
  /** Top-p measures against what earlier filters `'kept'` (the default), or the `'full'` row. */
  topPMass?: 'kept' | 'full' | null | undefined;
  /** Numbers to add to some tokens' logits. */
  bias?: Bias | Biases | null | undefined;
  /**
   * An integer, taken modulo 2^64. With one seed for several rows, row r uses seed + r. The default
   * is random, and new at each launch of a graph.
   */
  seed?: number | bigint | Seeds | null | undefined;
  /** Which of a seed's draws this is, as a `uint32`. The default is 0. */
  step?: number | Numbers | null | undefined;
  /**
   * Gives the drawn token's logprob. In a sampler, the option of `createSampler` is both the
   * default and the limit.
   */
  logprobs?: boolean | null | undefined;
  /**
   * Gives the logprobs of this many most likely tokens. In a sampler, the option of `createSampler`
   * is both the default and the limit.
   */
  topLogprobs?: number | null | undefined;
  /**
   * Whether logprobs describe the `'raw'` logits (the default), or the `'processed'` distribution
   * that is drawn from.
   */
  logprobsOf?: 'raw' | 'processed' | null | undefined;
}

// prettier-ignore
/** JSON has no `undefined`, so a request's `null` stands for it. */
export const NULLABLE = new Set([
  'temperature', 'topK', 'topP', 'minP', 'order', 'topPMass', 'bias', 'seed', 'step', 'logprobs',
  'topLogprobs', 'logprobsOf', 'prompt', 'output', 'repetitionPenalty', 'frequencyPenalty',
  'presencePenalty', 'penaltyWindow', 'topNSigma', 'typicalP', 'xtc', 'dry', 'penalizePrompt',
]);

/** A copy of a list, so that the addon runs no getter. It would take `undefined` for a stage. */
const order: Convert = (given) =>
  Array.isArray(given) ? Array.from(given as unknown[], (stage) => stage ?? null) : given;

/** Each breaker's length, and then its tokens. */
const breakers: Convert = (given, name) => {
  if (!Array.isArray(given) || !Array.from(given).every(isList)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an array of arrays of tokens', given);
  }
  const flat = given.flatMap((tokens, i) => {
    const numbers = numbersOf(tokens, `${name}[${i}]`)!;
    return [numbers.length, ...numbers];
  });
  return Float64Array.from(flat);
};

const OBJECT_OPTIONS = {
  xtc: ['probability', 'threshold'],
  dry: ['multiplier', 'base', 'allowedLength', 'window', 'breakers'],
};

const MEMBERS = new Map(
  Object.entries(OBJECT_OPTIONS).flatMap(([option, members]) =>
    members.map((member) => [`${option}.${member}`, { option, members, member }]),
  ),
);

/** A parameter such as `xtc.threshold` is handed the whole option, and takes its member from that. */
function orMember(convert: Convert): Convert {
  return (given, name, place, like) => {
    const path = MEMBERS.get(name);
    if (!path) return convert(given, name, place, like);
    const member = knownOptions(given, path.members, path.option)[path.member];
    return member === undefined || member === null ? undefined : convert(member, name, place, like);
  };
}

/** The kinds of parameter of a request. */
export const REQUEST_KINDS = {
  order,
  breakers: orMember(breakers),
  value: orMember(OPTIONAL.value!),
  scalar: orMember(OPTIONAL.scalar!),
  rowNumbers: orMember(OPTIONAL.rowNumbers!),
};
