// How much each device can take at once, and which of them are worth using.
import { freemem } from 'node:os';

import type { Device } from '../runtime/device.js';

const MOST_CAPACITY = 2 ** 31 - 1;
export const LEAST_CAPACITY = 32;
/** The CPU is done with fewer elements than this before a GPU has them. */
const WORTH_A_TRANSFER = 1 << 15;
/** Sorting fewer elements than this holds up the event loop for about a millisecond at most. */
const WORTH_A_THREAD = 1 << 17;
/** With pieces this long, a GPU gains nothing from the CPU, whose cores are busy copying for it. */
const FILLS_A_GPU = 1 << 22;
/** A container's page cache can make it seem full. */
const LEAST_HOST_BYTES = 256 << 20;

/** Device bytes for each element of a piece: its arrays, and the scratch of the greediest sort. */
export function bytesPerElement(keyBytes: number, withPositions: boolean): number {
  const arrayBytes = withPositions ? 2 * keyBytes + 4 : keyBytes;
  return arrayBytes + 2 * Math.max(keyBytes, 4) + (withPositions ? 12 : 4);
}

/** The host grants more than it has, and the results need room there too. */
function hostBytesToSpare(): number {
  // Only Node's own figure knows a container's limit.
  const available = (process as Partial<typeof process>).availableMemory?.() ?? freemem();
  return Math.max(LEAST_HOST_BYTES, available / 2);
}

/** An estimate of the most elements in a piece. */
export function capacityOf(device: Device, elementBytes: number): number {
  const { limitBytes, liveBytes, cachedBytes } = device.memory();
  const spare = device.unified ? hostBytesToSpare() + cachedBytes : Infinity;
  const fits = Math.floor(Math.min(limitBytes - liveBytes, spare) / elementBytes);
  return Math.max(LEAST_CAPACITY, Math.min(fits, MOST_CAPACITY));
}

/** Whether the CPU is one of these devices, and the calling thread had best do the work itself. */
export function isQuickerAtOnce(named: Device[], length: number, elementBytes: number): boolean {
  const cpu = named.find(({ backend }) => backend === 'cpu');
  if (!cpu || length >= (named.length > 1 ? WORTH_A_TRANSFER : WORTH_A_THREAD)) return false;
  const { limitBytes, liveBytes } = cpu.memory();
  return length * elementBytes <= limitBytes - liveBytes;
}

/** Of the devices that the caller named, those that make `length` elements go quickest. */
export function chooseDevices(named: Device[], length: number, elementBytes: number): Device[] {
  if (named.length === 1) return named;
  const capacities = new Map(named.map((device) => [device, capacityOf(device, elementBytes)]));
  const holding = (count: number): Device[] =>
    named.filter((device) => capacities.get(device)! >= Math.min(length, count));
  const gpus = holding(FILLS_A_GPU).filter(({ backend }) => backend !== 'cpu');
  const best = [
    gpus.filter(({ unified }) => !unified),
    gpus,
    holding(Math.max(...capacities.values()) / 2),
  ].find((devices) => devices.length > 0)!;
  // One that takes it whole leaves nothing to merge.
  const whole = holding(length).find((device) => best.includes(device));
  return whole ? [whole] : best;
}
