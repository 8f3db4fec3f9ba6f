/** Something that owns memory. Disposing twice, or while work is queued, is safe. */
export abstract class Resource implements Disposable {
  /** Gives the memory back now, rather than when the garbage collector gets to it. */
  abstract dispose(): void;

  [Symbol.dispose](): void {
    this.dispose();
  }
}

type Release = 'releaseArray' | 'releaseStream' | 'releaseGraph' | 'releaseSampler';

/** Releases an addon's objects of one kind: when told to, or once their owners are collected. */
export class Releaser {
  readonly #release: (id: number) => void;
  readonly #collected: FinalizationRegistry<number>;

  constructor(addon: Record<Release, (id: number) => void>, release: Release) {
    this.#release = addon[release];
    this.#collected = new FinalizationRegistry(this.#release);
  }

  watch(owner: object, id: number): void {
    this.#collected.register(owner, id, owner);
  }

  release(owner: object, id: number): void {
    this.#collected.unregister(owner);
    this.#release(id);
  }
}
