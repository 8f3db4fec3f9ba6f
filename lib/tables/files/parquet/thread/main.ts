// A thread that runs parquet-wasm. Every call is synchronous and keeps no state, so a panic in the library
// is an exception like any other, and any thread can take any call.
import { parentPort } from 'node:worker_threads';

import { wasmMemory } from 'parquet-wasm';

import type { Failure } from '../protocol.js';
import { decodeSlices } from './decode.js';
import { encodeGroup, storedLeaves } from './encode.js';
import { finishFile, readFooters } from './footer.js';
import { sliceGroup } from './slices.js';

const calls = { readFooters, sliceGroup, decodeSlices, storedLeaves, encodeGroup, finishFile };

export type Calls = typeof calls;

export type ThreadReply = { result: unknown; heapBytes: number } | { failure: Failure };

/** The buffers in a list, in a list of lists, or among an object's `pages`. */
function buffersIn(result: unknown): ArrayBuffer[] {
  const items = [(result as { pages?: unknown }).pages ?? result].flat(2);
  return [
    ...new Set(
      items.flatMap((item) => (item instanceof Uint8Array ? (item.buffer as ArrayBuffer) : [])),
    ),
  ];
}

function failureOf(error: unknown): Failure {
  const { message, code, path, column } = error as Failure & { code?: string };
  if (code === 'ENOENT') return { message: "it doesn't exist", path };
  const isPanic = (error as Error).name === 'RuntimeError';
  return { message: isPanic ? 'parquet-wasm has crashed on it' : message, path, column };
}

parentPort!.on('message', ([name, args]: [keyof Calls, never[]]) => {
  try {
    const result = (calls[name] as (...given: never[]) => unknown)(...args);
    const heapBytes = (wasmMemory().buffer as ArrayBuffer).byteLength;
    parentPort!.postMessage({ result, heapBytes } satisfies ThreadReply, buffersIn(result));
  } catch (error) {
    parentPort!.postMessage({ failure: failureOf(error) } satisfies ThreadReply, []);
  }
});
parentPort!.postMessage('ready', []);
