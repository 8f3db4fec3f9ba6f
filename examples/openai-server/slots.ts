// The sampler's slots, and the queue of choices that wait for one.

export class Slots {
  readonly #free: number[];
  /** A Set keeps the order of arrival, and lets a client that hangs up leave. */
  readonly #waiting = new Set<(slot: number) => void>();

  constructor(count: number) {
    this.#free = Array.from({ length: count }, (_, slot) => slot);
  }

  /** How long the queue would be with this many more choices. */
  queuedWith(choices: number): number {
    return this.#waiting.size + choices - this.#free.length;
  }

  async take(signal: AbortSignal): Promise<number> {
    signal.throwIfAborted();
    if (this.#free.length > 0) return this.#free.pop()!;
    return new Promise((resolve, reject) => {
      this.#waiting.add(resolve);
      signal.addEventListener(
        'abort',
        () => this.#waiting.delete(resolve) && reject(signal.reason),
      );
    });
  }

  give(slot: number): void {
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next(slot);
    else this.#free.push(slot);
  }
}
