// Orders host columns on a device, leaving the event loop free.
import { HipsortError } from '../../common/errors.js';
import { argsort, lexsort } from '../../ops/index.js';
import { argsortLarge } from '../../out-of-core/index.js';
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import type { KeyField, Signal, Words } from './jobs.js';
import { rowNumbers, takeOfArray } from './selection.js';
import { packWords } from './words.js';

type Permutation = Int32Array<ArrayBuffer>;

/** The most that `lexsort` takes. */
const MOST_WORDS = 1024;

async function sortAtOnce(
  words: readonly Words[],
  device: Device,
  signal: Signal,
): Promise<Permutation> {
  const resident: DeviceArray[] = [];
  try {
    for (const word of words) resident.push(await device.uploadAsync(word, { signal }));
    using order = resident.length === 1 ? argsort(resident[0]!) : lexsort(resident);
    return await order.download({ signal });
  } finally {
    for (const array of resident) array.dispose();
  }
}

/** A stable sort by each word, from the last to the first, in pieces that fit the device. */
async function sortInPieces(
  words: readonly Words[],
  device: Device,
  signal: Signal,
): Promise<Permutation> {
  let order: Permutation | undefined;
  for (const word of words.toReversed()) {
    const keys = order ? await takeOfArray(word, order, signal) : word;
    const next = await argsortLarge(keys, { devices: [device], signal });
    order = order ? await takeOfArray(order, next, signal) : new Int32Array(next.buffer);
  }
  return order!;
}

/** The stable order of `length` rows. */
export async function argsortFields(
  fields: readonly KeyField[],
  length: number,
  device: Device,
  signal: Signal,
): Promise<Permutation> {
  const words = await packWords(fields, signal);
  if (words.length === 0) return rowNumbers(length);
  try {
    if (words.length <= MOST_WORDS) return await sortAtOnce(words, device, signal);
  } catch (error) {
    if (!(error instanceof HipsortError && error.code === 'ERR_OUT_OF_MEMORY')) throw error;
  }
  return sortInPieces(words, device, signal);
}
