// An operation's arguments, options and results are declared once, in native/binding/ops/. This asks the
// addon for them, and works out where each value comes from and how it is converted.
import { badArgument, codedError } from '../common/errors.js';
import { knownOptions } from '../common/options.js';
import type { Addon, Parameter } from '../runtime/addon.js';
import { array, OPTIONAL, REQUIRED, type Convert } from './parameters.js';

/** What the addon doesn't know about an operation's parameters. */
export interface Declaration {
  /** The parameters that users give by position. The others are options. */
  readonly positional: readonly string[];
  /** The options that take `null` for their default. */
  readonly nullable?: ReadonlySet<string>;
  /** Kinds of parameter that only this operation has. */
  readonly kinds?: Record<string, Convert>;
}

/** One parameter. */
export interface Slot {
  readonly name: string;
  /** Its bit in the mask that tells the addon which parameters are given. */
  readonly bit: number;
  /** Among the positional arguments, or −1. */
  readonly position: number;
  /** The option that holds the value, unless it has a position. Neighbouring slots may share one. */
  readonly option: string | undefined;
  /** The position of the array whose dtype it gives or whose class it takes, or −1. */
  readonly like: number;
  /** Whether `convert` runs for `undefined` too. */
  readonly required: boolean;
  readonly nullable: boolean;
  readonly convert: Convert;
  /** For a result: its path below `out`. */
  readonly path: readonly string[] | undefined;
}

/** A missing member is null, which the addon refuses if the call has that result. */
function outMember(path: readonly string[]): Convert {
  if (path.length === 0) return array;
  return (out, name, place) => {
    if (typeof out !== 'object' || out === null) {
      throw badArgument('ERR_INVALID_ARG_TYPE', 'out', 'an object like the result', out);
    }
    let member: unknown = out;
    for (const key of path) member = (member as Record<string, unknown> | undefined)?.[key];
    return member === undefined || member === null ? null : array(member, name, place);
  };
}

function slotOf({ name, kind, like }: Parameter, index: number, declaration: Declaration): Slot {
  const { positional, nullable, kinds } = declaration;
  const [option = name, ...members] = name.split('.');
  const path = kind === 'out' ? members : undefined;
  const convert = path ? outMember(path) : (kinds?.[kind] ?? REQUIRED[kind] ?? OPTIONAL[kind]);
  if (!convert) throw new Error(`a bug in hipsort: ${name} has the unknown kind '${kind}'`);
  const position = positional.indexOf(name);
  return {
    name,
    bit: 2 ** index,
    position,
    option: position < 0 ? option : undefined,
    like: positional.indexOf(like),
    required: position >= 0 || kind in REQUIRED,
    nullable: nullable?.has(option) ?? false,
    convert,
    path,
  };
}

export class Signature {
  /** The operation's index, which is the first argument of the addon's `run`. */
  readonly number: number;
  readonly options: readonly string[];
  readonly outputs: readonly Slot[];
  readonly #slots: readonly Slot[];
  readonly #withoutOptions: readonly Slot[];
  /** A cache of `slotsFor`, keyed by a bit mask of the options that are given. */
  readonly #withOptions = new Map<number, readonly Slot[]>();

  constructor(addon: Addon, name: string, declaration: Declaration) {
    const number = addon.operations.indexOf(name);
    if (number < 0) {
      throw codedError('ERR_INVALID_ARG_VALUE', `the addon has no operation '${name}'; rebuild it`);
    }
    const slots = addon.signature(number).map((parameter, i) => slotOf(parameter, i, declaration));
    const unknown = declaration.positional.find((own) => !slots.some((slot) => slot.name === own));
    if (unknown) throw new Error(`a bug in hipsort: the addon's ${name} takes no ${unknown}`);
    this.number = number;
    // As an object's keys they are interned, and so quick to compare with those of a call.
    const named = slots.flatMap(({ option }) => (option ? [[option, true] as const] : []));
    this.options = Object.keys(Object.fromEntries(named));
    this.outputs = slots.filter(({ path }) => path);
    this.#slots = slots;
    this.#withoutOptions = this.#slotsWith(0);
  }

  /**
   * Checks the options' names, and gives the slots that may have a value. Looking for options that
   * aren't there would take a good part of a short call.
   */
  slotsFor(given: unknown): readonly Slot[] {
    if (given === undefined) return this.#withoutOptions;
    if (given === null || Object.getPrototypeOf(given) !== Object.prototype) {
      knownOptions(given, this.options);
      return this.#slots;
    }
    let bits = 0;
    for (const name of Object.getOwnPropertyNames(given)) {
      const index = this.options.indexOf(name);
      if (index < 0) knownOptions(given, this.options);
      else bits |= 1 << index;
    }
    let slots = this.#withOptions.get(bits);
    if (!slots) this.#withOptions.set(bits, (slots = this.#slotsWith(bits)));
    return slots;
  }

  #slotsWith(bits: number): Slot[] {
    const isGiven = (option: string): boolean => (bits & (1 << this.options.indexOf(option))) !== 0;
    return this.#slots.filter(({ required, option }) => required || isGiven(option!));
  }
}
