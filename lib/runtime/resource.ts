/** Something that owns memory. Disposing twice, or while work is queued, is safe. */
export abstract class Resource implements Disposable {
  /** Gives the memory back now, rather than when the garbage collector gets to it. */
  abstract dispose(): void;

  /** Calls `dispose`, at the end of the block of a `using` declaration. */
  [Symbol.dispose](): void {
    this.dispose();
  }
}
