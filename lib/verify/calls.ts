// Turns an entry's arguments into a call at one place.
import { Resource } from '../runtime/resource.js';
import { Input, Tensor, type Placement } from './inputs.js';
import type { Arguments, OperationSpec } from './operation.js';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return (value as object | undefined)?.constructor === Object;
}

/** A copy of `value` in which each `Input`, at any depth, is replaced. */
export function mapInputs(value: unknown, replace: (input: Input) => unknown): unknown {
  if (value instanceof Input) return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapInputs(item, replace));
  if (!isPlainObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapInputs(item, replace)]);
  return Object.fromEntries(entries);
}

/** The first gives a case its name, and the benchmark times one read of it as a lower bound. */
export function tensorsOf(args: Arguments): Tensor[] {
  const tensors: Tensor[] = [];
  mapInputs(args, (input) => input instanceof Tensor && tensors.push(input));
  return tensors;
}

export function disposeOf(value: unknown): void {
  (value as Partial<Disposable> | undefined)?.[Symbol.dispose]?.();
}

/** Owns the arguments that it makes. */
export class PlacedCall extends Resource {
  readonly args: unknown[];
  readonly resident: boolean;
  readonly #made = new Map<Input, unknown>();
  readonly #call: (...args: unknown[]) => unknown;

  constructor(operation: OperationSpec, args: Arguments, place: Placement) {
    super();
    this.#call = operation.call as (...args: unknown[]) => unknown;
    this.resident = place.resident && !operation.onHost;
    this.args = mapInputs(args, (input) => {
      if (!this.#made.has(input)) {
        this.#made.set(input, input.make({ ...place, resident: this.resident }));
      }
      return this.#made.get(input);
    }) as unknown[];
    // A typed array doesn't know its shape, or that it holds a half type.
    const [x] = tensorsOf(args);
    const options = this.args.at(-1);
    if (this.resident || !x || !isPlainObject(options)) return;
    if (x.rows > 1 || x.shape.length > 2) options.shape ??= x.shape;
    if (x.dtype.endsWith('float16')) options.dtype ??= x.dtype;
  }

  /** What `input` became. */
  made(input: Input): unknown {
    return this.#made.get(input);
  }

  run(): unknown {
    return this.#call(...this.args);
  }

  /** Makes later runs write to an earlier result. */
  reuse(out: unknown): void {
    Object.assign(this.args.at(-1) as object, { out });
  }

  dispose(): void {
    for (const made of this.#made.values()) disposeOf(made);
  }
}
