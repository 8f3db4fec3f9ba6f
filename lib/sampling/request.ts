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

/** XTC ("exclude top choices") drops each token that reaches the threshold, but the least likely. */
export interface XtcOptions<Numbers = never> {
  /** The share of steps at which it acts. The default, 0, is off. */
  probability?: number | Numbers | null | undefined;
  /** A probability among the tokens that are still kept. The default is 0.1. */
  threshold?: number | Numbers | null | undefined;
}

/**
 * DRY ("don't repeat yourself"): a token that would extend a repeat of n ≥ `allowedLength` tokens loses
 * multiplier × base^(n − allowedLength).
 */
export interface DryOptions {
  /** The default, 0, is off. */
  multiplier?: number | null | undefined;
  /** From 1 up. The default is 1.75. */
  base?: number | null | undefined;
  /** The default is 2. */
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
  /** The default is 1. Zero is greedy, with ties to the lower id. */
  temperature?: number | Numbers | null | undefined;
  /** Keeps exactly this many tokens. The default, 0, keeps all, and so does −1. */
  topK?: number | Numbers | null | undefined;
  /** Keeps the shortest best-first prefix whose mass reaches this. The default is 1. */
  topP?: number | Numbers | null | undefined;
  /** Keeps tokens with at least this share of the best one's probability. The default is 0. */
  minP?: number | Numbers | null | undefined;
  /** Keeps logits within this many standard deviations of the best. The default, 0, keeps all. */
  topNSigma?: number | Numbers | null | undefined;
  /** Keeps the tokens whose surprise is nearest the entropy, until their mass passes this. Default 1. */
  typicalP?: number | Numbers | null | undefined;
  xtc?: XtcOptions<Numbers> | null | undefined;
  /** The default is `'transformers'`. A list must have every stage that is on. */
  order?: FilterOrder | null | undefined;
  /** Top-p measures against what earlier filters `'kept'` (the default), or the `'full'` row. */
  topPMass?: 'kept' | 'full' | null | undefined;
  /** From token to added logit. */
  bias?: Bias | Biases | null | undefined;
  /** An integer, taken modulo 2^64. The default is random, and new at each launch of a graph. A single one gives row r seed + r. */
  seed?: number | bigint | Seeds | null | undefined;
  /** A uint32 that picks one draw of a seed. The default is 0. */
  step?: number | Numbers | null | undefined;
  /** Gives the drawn token's logprob. In a sampler, the default and the limit are its own. */
  logprobs?: boolean | null | undefined;
  /** Gives the logprobs of this many best tokens. In a sampler, likewise. */
  topLogprobs?: number | null | undefined;
  /** Of the `'raw'` logits (the default), or of the `'processed'` distribution that is drawn from. */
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
