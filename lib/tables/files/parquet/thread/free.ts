import { MessageChannel } from 'node:worker_threads';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/** Frees an array's buffer now, by moving it to a closed port. V8 would let 64 MiB of them gather in each thread. */
export function free({ buffer }: Uint8Array): void {
  nowhere.postMessage(null, [buffer as ArrayBuffer]);
}
