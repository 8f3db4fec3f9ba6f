// One case, with its arguments in place and ready to be timed.
import type { HostArray } from '../../common/dtype.js';
import { readOnce } from '../../ops/baselines.js';
import type { DeviceArray } from '../../runtime/array.js';
import { Resource } from '../../runtime/resource.js';
import type { Timing } from '../../runtime/timing.js';
import { answerOf, requireRight } from '../../verify/answers.js';
import { disposeOf, PlacedCall, tensorsOf } from '../../verify/calls.js';
import { OPERATIONS } from '../../verify/index.js';
import { fresh, Input, type Answer, type Tensor } from '../../verify/inputs.js';
import type { Arguments, OperationSpec } from '../../verify/operation.js';
import { isPattern } from '../../verify/patterns.js';
import { timeOnHost } from './host-timer.js';
import type { Case } from './report.js';
import type { Setup } from './setup.js';

/** Calls on so few elements take turns on many arrays, or the branch predictor would learn one by heart. */
const SMALL = { elements: 1000, arrays: 1024 };

/** A function that calls `work` with each of `items` in turn. */
export function inTurn<T>(items: readonly T[], work: (item: T) => unknown): () => unknown {
  let turn = 0;
  return () => work(items[turn++ % items.length]!);
}

/** The arguments of each call that takes a turn. */
export async function turnsOf(
  given: Case,
  { bench }: OperationSpec,
  x: Tensor,
): Promise<Arguments[]> {
  const make = bench.args;
  const turns = [await make(x, given)];
  if (!given.typed || x.length > SMALL.elements || !isPattern(given.data)) return turns;
  while (turns.length < SMALL.arrays)
    turns.push(await make(fresh(given.data, x.dtype, x.shape), given));
  return turns;
}

export class Trial extends Resource {
  readonly args: Arguments;
  /** The first array of the call, if it has one. */
  readonly x: Tensor | undefined;
  readonly call: PlacedCall;
  /** Runs the call once more, after `prepare`. */
  work: () => unknown;
  /** The result that `work` writes to, if it reuses one. */
  out: unknown;
  readonly #calls: PlacedCall[];
  readonly #owned: unknown[] = [];

  private constructor(
    readonly settings: Pick<Setup, 'device' | 'runs'>,
    readonly given: Case,
    readonly operation: OperationSpec,
    /** The array that the arguments were made around. */
    readonly source: Tensor,
    turns: readonly Arguments[],
  ) {
    super();
    this.args = turns[0]!;
    this.x = tensorsOf(this.args)[0];
    const place = { device: settings.device, resident: !given.typed };
    this.#calls = turns.map((args) => new PlacedCall(this.operation, args, place));
    this.call = this.#calls[0]!;
    this.work = inTurn(this.#calls, (call) => {
      const result = call.run();
      return result instanceof Promise ? result.then(disposeOf) : result;
    });
  }

  static async of(
    settings: Trial['settings'],
    given: Case,
    source: Tensor,
    operation = OPERATIONS.get(given.op)!,
  ): Promise<Trial> {
    return new Trial(settings, given, operation, source, await turnsOf(given, operation, source));
  }

  /** What `x` became. */
  get input(): DeviceArray | HostArray {
    return this.call.made(this.x!) as DeviceArray | HostArray;
  }

  /** Makes the call once, and throws if its answer is wrong. */
  async check(): Promise<Answer> {
    const { operation, args } = this;
    const answer = await answerOf(operation, args, this.call.run());
    if (operation.bench.verify) await operation.bench.verify(answer, ...args);
    else await requireRight(operation, args, answer);
    return answer;
  }

  /** Allocates the result that later calls reuse, and records the call if the case says so. */
  async prepare(): Promise<void> {
    for (const arg of this.args) if (arg instanceof Input) arg.dropReferenceData();
    if (!this.call.resident && !this.given.out) return;
    this.#owned.push((this.out = await this.call.run()));
    for (const call of this.#calls) call.reuse(this.out);
    if (!this.given.recorded) return;
    const graph = this.settings.device.record(this.work);
    this.#owned.push(graph);
    this.work = () => graph.launch();
  }

  /** By the clock that suits this case. */
  async time(work = this.work): Promise<Timing> {
    const { device, runs } = this.settings;
    return this.call.resident ? device.time(work, { runs, cold: true }) : timeOnHost(work, runs);
  }

  async timeFloor(): Promise<number> {
    using sink = this.settings.device.alloc('uint32', [1]);
    const [x, options] = [this.input, { out: this.call.resident ? sink : new Uint32Array(1) }];
    return (await this.time(() => readOnce(x, options))).medianUs;
  }

  dispose(): void {
    for (const owned of [...this.#owned, ...this.#calls]) disposeOf(owned);
  }
}
