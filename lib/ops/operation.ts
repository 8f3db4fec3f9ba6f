// Calls an operation of the addon: puts each value where its signature wants it, and builds the result.
import { CLASSES, fromAddon, type HostArray } from '../common/dtype.js';
import { cpuAddon, type Addon } from '../runtime/addon.js';
import { DeviceArray } from '../runtime/array.js';
import type { DeviceCore } from '../runtime/device-core.js';
import { Resource } from '../runtime/resource.js';
import type { AnyArray } from './options.js';
import { placeOf, type Place } from './parameters.js';
import { Signature, type Declaration, type Slot } from './signature.js';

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

interface Definition extends Declaration {
  /** What the first argument is. The default is one array. */
  readonly first?: 'arrays';
  /** The class of a result with several arrays, on a device. */
  readonly Result?: new () => DeviceResult;
}

function argument(values: readonly unknown[], position: number): unknown {
  return position < 0 ? undefined : values[position];
}

/**
 * Reads an output from the addon's `results`: its handle or 0, its dtype, its rank and its shape.
 */
function residentResult(device: DeviceCore, output: number): DeviceArray | undefined {
  const { results, resultLength, dtypes } = device.addon;
  const at = output * resultLength;
  if (results[at] === 0) return undefined;
  const shape: number[] = [];
  for (let axis = 0; axis < results[at + 2]!; axis++) shape.push(results[at + 3 + axis]!);
  return new DeviceArray(device, results[at]!, dtypes[results[at + 1]!]!, shape);
}

/** For a small typed array, `results` has −1 (or 0 for none), its dtype, its length and its elements. */
function smallResultReader({ results, resultLength, dtypes }: Addon) {
  const views = dtypes.map((dtype) => new CLASSES[dtype](results.buffer as ArrayBuffer));
  const perNumber = views.map((view) => view.length / results.length);
  return (output: number): HostArray | undefined => {
    const at = output * resultLength;
    if (results[at] === 0) return undefined;
    const dtype = results[at + 1]! | 0;
    const first = (at + 3) * perNumber[dtype]!;
    return views[dtype]!.slice(first, first + (results[at + 2]! | 0));
  };
}

let smallResult: ReturnType<typeof smallResultReader> | undefined;

/** One operation of the addon. */
export class Operation {
  readonly #name: string;
  readonly #definition: Definition;
  /** Copied from the definition: definitions differ in hidden class, so V8 reads them slowly. */
  readonly #firstName: string;
  readonly #firstIsList: boolean;
  #lastAddon: Addon | undefined;
  #lastSignature: Signature | undefined;
  readonly #signatures = new Map<Addon, Signature>();

  constructor(name: string, definition: Definition) {
    this.#name = name;
    this.#definition = definition;
    this.#firstName = definition.positional[0]!;
    this.#firstIsList = definition.first === 'arrays';
  }

  /** The names of its options. */
  get options(): readonly string[] {
    return this.#signature(cpuAddon()).options;
  }

  /** Runs it where its first argument lives. One that takes no array is given its `device`. */
  run(values: readonly unknown[], options: unknown, device?: DeviceCore): unknown {
    const place = device
      ? { device, name: 'the device', count: 1 }
      : placeOf(values[0], this.#firstName, this.#firstIsList);
    const addon = place.device ? place.device.addon : cpuAddon();
    const signature = this.#signature(addon);
    const slots = signature.slotsFor(options);
    const named = options as Record<string, unknown> | undefined;
    const out = named?.out;
    // Each argument costs Node-API time, so only those given are passed, with a bit mask of which.
    const given: unknown[] = [undefined, undefined, undefined, undefined];
    let count = 0;
    let bits = 0;
    let lastOption: string | undefined;
    let raw: unknown;
    for (const slot of slots) {
      // An option's getter runs only once.
      if (slot.option === undefined) raw = argument(values, slot.position);
      else if (slot.option !== lastOption) raw = slot.path ? out : named?.[slot.option];
      lastOption = slot.option;
      if (raw === null && slot.nullable) raw = undefined;
      if (raw === undefined && !slot.required) continue;
      const value = slot.convert(raw, slot.name, place, argument(values, slot.like));
      if (value === undefined) continue;
      given[count++] = value;
      bits += slot.bit;
    }
    // V8 enters the addon more quickly from a call that doesn't spread its arguments.
    const made =
      count <= 4
        ? addon.run(signature.number, bits, given[0], given[1], given[2], given[3])
        : addon.run(signature.number, bits, ...given);
    return out ?? this.#result(signature.outputs, made, place, values);
  }

  #signature(addon: Addon): Signature {
    if (addon === this.#lastAddon) return this.#lastSignature!;
    const signature =
      this.#signatures.get(addon) ?? new Signature(addon, this.#name, this.#definition);
    this.#signatures.set(addon, signature);
    this.#lastAddon = addon;
    return (this.#lastSignature = signature);
  }

  #result(
    outputs: readonly Slot[],
    made: unknown,
    { device }: Place,
    values: readonly unknown[],
  ): unknown {
    const Result = device && this.#definition.Result;
    const result = (Result ? new Result() : {}) as Record<string, unknown>;
    for (let i = 0; i < outputs.length; i++) {
      const { path, like } = outputs[i]!;
      let member: AnyArray | undefined;
      if (device) {
        member = residentResult(device, i);
      } else {
        smallResult ??= smallResultReader(cpuAddon());
        const large = outputs.length === 1 ? made : (made as unknown[] | undefined)?.[i];
        member = (large as HostArray | undefined) ?? smallResult(i);
        if (member && like >= 0) member = fromAddon(member, values[like]);
      }
      if (path!.length === 0) return member;
      if (member === undefined) continue;
      const holder = path!.length === 1 ? result : ((result[path![0]!] ??= {}) as typeof result);
      holder[path!.at(-1)!] = member;
    }
    return result;
  }
}
