// Calls an operation of the addon. Its arguments, options and results are declared there, once, in
// native/binding/ops/. This file asks for that signature, and puts each value in its place by name.
import { fromAddon, type HostArray } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { knownOptions } from '../common/options.js';
import { cpuAddon, type Addon, type Parameter } from '../runtime/addon.js';
import { DeviceArray } from '../runtime/array.js';
import type { DeviceCore } from '../runtime/device-core.js';
import { Resource } from '../runtime/resource.js';
import type { AnyArray } from './options.js';
import { array, OPTIONAL, placeOf, REQUIRED, type Convert, type Place } from './parameters.js';

/** A result of several arrays on a device. Disposing of it disposes of them all. */
export class DeviceResult extends Resource {
  dispose(): void {
    disposeMembers(this);
  }
}

function disposeMembers(result: object): void {
  for (const member of Object.values(result) as unknown[]) {
    if (member instanceof DeviceArray) member.dispose();
    else if ((member as object | undefined)?.constructor === Object)
      disposeMembers(member as object);
  }
}

interface Declaration {
  /** The parameters that users give by position. The others are options. */
  readonly positional: readonly string[];
  /** What the first of them is. The default is one array. */
  readonly first?: 'arrays';
  /** The class of a result with several arrays, on a device. */
  readonly Result?: new () => DeviceResult;
  /** The options that take `null` for their default. */
  readonly nullable?: ReadonlySet<string>;
  /** Kinds of parameter that only this operation has. */
  readonly kinds?: Record<string, Convert>;
}

interface Slot {
  readonly name: string;
  /** The option that holds the value, unless it has a `position`. */
  readonly option: string;
  readonly optionBit: number;
  readonly bit: number;
  readonly position: number;
  readonly like: number;
  readonly required: boolean;
  readonly convert: Convert;
  /** For a result: its path below `out`. */
  readonly path: readonly string[] | undefined;
}

interface Signature {
  readonly call: (...values: unknown[]) => unknown;
  readonly slots: readonly Slot[];
  /** Those that a call with no options needs. */
  readonly required: readonly Slot[];
  readonly outputs: readonly Slot[];
  readonly options: readonly string[];
}

/** A missing member is null, which the addon refuses if the call has that result. */
function outMember(path: readonly string[]): Convert {
  return (out, name, place) => {
    if (path.length === 0) return array(out, name, place);
    if (typeof out !== 'object' || out === null) {
      throw badArgument('ERR_INVALID_ARG_TYPE', 'out', 'an object like the result', out);
    }
    let member: unknown = out;
    for (const key of path) member = (member as Record<string, unknown> | undefined)?.[key];
    return member === undefined || member === null ? null : array(member, name, place);
  };
}

function slotOf(
  { name, kind, like }: Parameter,
  index: number,
  options: string[],
  { positional, kinds }: Declaration,
): Slot {
  const [option = name, ...members] = name.split('.');
  const path = kind === 'out' ? members : undefined;
  const convert = path ? outMember(path) : (kinds?.[kind] ?? REQUIRED[kind] ?? OPTIONAL[kind]);
  if (!convert) throw new Error(`a bug in hipsort: ${name} has the unknown kind '${kind}'`);
  const position = positional.indexOf(name);
  const required = position >= 0 || kind in REQUIRED;
  if (position < 0 && !options.includes(option)) options.push(option);
  const optionBit = position < 0 ? 1 << options.indexOf(option) : 0;
  return {
    name,
    option,
    optionBit,
    bit: 2 ** index,
    position,
    like: positional.indexOf(like),
    required,
    convert,
    path,
  };
}

function signatureOf(addon: Addon, name: string, declaration: Declaration): Signature {
  const options: string[] = [];
  const slots = addon
    .signature(name)
    .map((parameter, i) => slotOf(parameter, i, options, declaration));
  const unknown = declaration.positional.find((own) => !slots.some((slot) => slot.name === own));
  if (unknown) throw new Error(`a bug in hipsort: the addon's ${name} takes no ${unknown}`);
  return {
    call: addon.operations[name]!,
    slots,
    required: slots.filter((slot) => slot.required),
    outputs: slots.filter((slot) => slot.path),
    options,
  };
}

/** A bit for each option that may be set. Asking an object for one that it lacks is slow. */
function optionBitsOf(given: unknown, { options }: Signature): number {
  if (given === null || Object.getPrototypeOf(given) !== Object.prototype) {
    knownOptions(given, options);
    return ~0;
  }
  let bits = 0;
  for (const name of Object.getOwnPropertyNames(given)) {
    const index = options.indexOf(name);
    if (index < 0) knownOptions(given, options);
    else bits |= 1 << index;
  }
  return bits;
}

function argument(values: readonly unknown[], position: number): unknown {
  return position < 0 ? undefined : values[position];
}

function residentResult(device: DeviceCore, output: number): DeviceArray | undefined {
  const { results, resultLength, dtypes } = device.addon;
  const at = output * resultLength;
  if (results[at] === 0) return undefined;
  const shape: number[] = [];
  for (let axis = 0; axis < results[at + 2]!; axis++) shape.push(results[at + 3 + axis]!);
  return new DeviceArray(device, results[at]!, dtypes[results[at + 1]!]!, shape);
}

/** One operation of the addon. */
export class Operation {
  readonly #name: string;
  readonly #declaration: Declaration;
  readonly #signatures = new Map<Addon, Signature>();

  constructor(name: string, declaration: Declaration) {
    this.#name = name;
    this.#declaration = declaration;
  }

  /** The names of its options. */
  get options(): readonly string[] {
    return this.#signature(cpuAddon()).options;
  }

  /** Runs it where its first argument lives. One that takes no array is given its `device`. */
  run(values: readonly unknown[], options: unknown, device?: DeviceCore): unknown {
    const { positional, first, nullable } = this.#declaration;
    const place = device
      ? { device, name: 'the device', count: 1 }
      : placeOf(values[0], positional[0]!, first === 'arrays');
    const signature = this.#signature(place.device ? place.device.addon : cpuAddon());
    const present = options === undefined ? 0 : optionBitsOf(options, signature);
    const given = options as Record<string, unknown> | undefined;
    const out = given?.out;
    // The addon takes time over every value, so it gets only those that are there, and a bit for each.
    const converted: unknown[] = [0];
    let bits = 0;
    let lastOption = 0;
    let option: unknown;
    for (const slot of present === 0 ? signature.required : signature.slots) {
      const isGiven = (present & slot.optionBit) !== 0;
      if (!isGiven && !slot.required) continue;
      // Neighbouring parameters may share an option, whose getter must run only once.
      if (isGiven && slot.optionBit !== lastOption) {
        option = slot.path ? out : given![slot.option];
        if (option === null && nullable?.has(slot.option)) option = undefined;
        lastOption = slot.optionBit;
      }
      const raw = isGiven ? option : argument(values, slot.position);
      if (raw === undefined && !slot.required) continue;
      const value = slot.convert(raw, slot.name, place, argument(values, slot.like));
      if (value === undefined) continue;
      converted.push(value);
      bits += slot.bit;
    }
    converted[0] = bits;
    const made = signature.call(...converted);
    return out ?? this.#result(signature.outputs, made, place, values);
  }

  #signature(addon: Addon): Signature {
    let signature = this.#signatures.get(addon);
    if (!signature) {
      signature = signatureOf(addon, this.#name, this.#declaration);
      this.#signatures.set(addon, signature);
    }
    return signature;
  }

  #result(
    outputs: readonly Slot[],
    made: unknown,
    { device }: Place,
    values: readonly unknown[],
  ): unknown {
    const { Result } = this.#declaration;
    const result = (device && Result ? new Result() : {}) as Record<string, unknown>;
    for (let i = 0; i < outputs.length; i++) {
      const { path, like } = outputs[i]!;
      const typed = (outputs.length === 1 || device ? made : (made as unknown[])[i]) as
        HostArray | undefined;
      const member: AnyArray | undefined = device
        ? residentResult(device, i)
        : typed && like >= 0
          ? fromAddon(typed, values[like])
          : typed;
      if (path!.length === 0) return member;
      if (member === undefined) continue;
      const holder = path!.length === 1 ? result : ((result[path![0]!] ??= {}) as typeof result);
      holder[path!.at(-1)!] = member;
    }
    return result;
  }
}
