// Shows progress on standard error: as one line that changes on a terminal, and now and then in a log.
import type { SortFilesProgress } from '../../tables/index.js';

const PHASES = {
  read: ['Reading', 'rows'],
  write: ['Writing', 'rows'],
  sort: ['Sorting', 'jobs'],
  split: ['Splitting', 'jobs'],
  merge: ['Merging', 'jobs'],
} as const;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

function lineOf({ phase, done, total, workers }: SortFilesProgress): string {
  const [verb, unit] = PHASES[phase];
  const amounts = [done, total].flatMap((count) => count?.toLocaleString('en-US') ?? []);
  return `${verb}: ${amounts.join(' of ')} ${unit}${workers ? `, ${counted(workers, 'worker')}` : ''}`;
}

export class ProgressDisplay implements Disposable {
  readonly #isQuiet: boolean;
  #last: SortFilesProgress | undefined;
  #shownAt = 0;

  constructor(isQuiet: boolean) {
    this.#isQuiet = isQuiet;
  }

  show(progress: SortFilesProgress): void {
    const { stderr } = process;
    const last = this.#last;
    this.#last = progress;
    if (progress.workers === 0 && last?.workers !== 0) {
      this[Symbol.dispose]();
      stderr.write(
        'No worker is listening. The sort waits for one: run `hipsort worker --redis URL`.\n',
      );
    }
    const isDue =
      progress.phase !== last?.phase ||
      performance.now() - this.#shownAt > (stderr.isTTY ? 100 : 10_000);
    if (this.#isQuiet || !isDue) return;
    this.#shownAt = performance.now();
    this[Symbol.dispose]();
    stderr.write(lineOf(progress) + (stderr.isTTY ? '' : '\n'));
  }

  /** Clears the line. */
  [Symbol.dispose](): void {
    if (process.stderr.isTTY && !this.#isQuiet) process.stderr.write('\r\x1b[K');
  }
}
