// Makes calls to the simulated runtime fail, and counts what it holds. Only under simulate.js.
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { simulatorBuild } from './simulated.js';

/** What has been made and not yet destroyed. Allocations are device, pinned and opened ones. */
export type LiveObjects = Record<'allocations' | 'streams' | 'events' | 'graphs', number>;

export interface Failure {
  /** Calls that only free or destroy never count, nor do polls of an event that isn't reached. */
  of: 'call' | 'allocation';
  /** Counted from 1, over all threads. */
  nth: number;
  /** How many in a row fail, to get past a retry. Default 1. */
  times?: number;
  /** Loses the device for the rest of the process. Otherwise the call runs out of memory. */
  sticky?: boolean;
}

interface Addon {
  arm(onlyAllocations: boolean, sticky: boolean, first: number, last: number): void;
  read(): LiveObjects & { counted: number };
  hold(seconds: number): boolean;
  lend(action: number, stream: bigint): bigint;
  overwrite(pointer: bigint, values: Float32Array): void;
  takeLaunches(): string[];
  saveCoverage(): void;
}

const addon = (): Addon =>
  createRequire(import.meta.url)(join(simulatorBuild, 'Release/controls.node')) as Addon;

/** Plans a failure. The result calls it off, and says whether it has happened. */
export function planFailure({ of, nth, times = 1, sticky = false }: Failure): () => boolean {
  addon().arm(of === 'allocation', sticky, nth, nth + times - 1);
  return () => {
    const happened = addon().read().counted >= nth;
    addon().arm(false, false, 0, 0);
    return happened;
  };
}

export function liveObjects(): LiveObjects {
  const { allocations, streams, events, graphs } = addon().read();
  return { allocations, streams, events, graphs };
}

/**
 * Stops the GPU, as a long sort would. The result starts it again, and says whether it was still
 * stopped. It wasn't if a call has waited for it, since the hold ends by itself.
 */
export function holdGpu(): () => boolean {
  addon().hold(30);
  return () => addon().hold(0);
}

/** Another addon's use of a stream, and of memory. */
export const lender = {
  create: (): bigint => addon().lend(0, 0n),
  destroy: (stream: bigint): bigint => addon().lend(1, stream),
  beginCapture: (stream: bigint): bigint => addon().lend(2, stream),
  endCapture: (stream: bigint): bigint => addon().lend(3, stream),
  overwrite: (pointer: bigint, values: Float32Array): void => addon().overwrite(pointer, values),
};

/** The kernels that have run since the last call, each with the LDS that its launch added. */
export function takeLaunches(): string[] {
  return addon().takeLaunches();
}

export function saveCoverage(): void {
  addon().saveCoverage();
}
