// The options that every sort past memory takes.
import { tmpdir, totalmem } from 'node:os';
import { resolve } from 'node:path';

import { badArgument } from '../../common/errors.js';
import { checkedCount } from '../../common/options.js';
import { deviceFrom } from '../../runtime/device-option.js';
import type { Device } from '../../runtime/device.js';
import type { DeviceRequest } from '../../runtime/open.js';
import type { SortKey } from '../memory/sort-keys.js';

/** What a sort may use. */
export interface SpillOptions {
  /** The most memory that rows and scratch take. The default is 2 GiB, or a quarter of the machine's if that is less. */
  memoryBytes?: number | undefined;
  /** The folder for the spilled rows' temporary files. The default is `os.tmpdir()`. */
  spillDirectory?: string | undefined;
  /** Where the keys are sorted: a device or its id. The default is `openDevice()`. */
  device?: Device | DeviceRequest | undefined;
}

export const SPILL_OPTIONS = ['memoryBytes', 'spillDirectory', 'device'] as const;

export interface Resources {
  memoryBytes: number;
  spillDirectory: string;
  device: Device;
}

export function checkedText(name: string, value: unknown, wanted: string): string {
  if (typeof value === 'string' && value !== '') return value;
  throw badArgument(
    value === '' ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE',
    name,
    wanted,
    value,
  );
}

export function checkedPath(name: string, value: unknown): string {
  return resolve(checkedText(name, value, 'a path'));
}

export function checkedPositive(name: string, value: unknown): number {
  if (typeof value === 'number' && value < 1)
    throw badArgument('ERR_OUT_OF_RANGE', name, 'at least 1', value);
  return checkedCount(name, value);
}

export function checkedMemory(value: unknown): number {
  return checkedPositive('memoryBytes', typeof value === 'number' ? Math.floor(value) : value);
}

export function memoryFrom(given: unknown): number {
  return checkedMemory(
    given === undefined
      ? Math.min(2 ** 31, totalmem() / 4, (process.constrainedMemory() || Infinity) / 4)
      : given,
  );
}

export function resourcesFrom(given: Partial<Record<keyof SpillOptions, unknown>>): Resources {
  const { spillDirectory = tmpdir(), device = 'auto' } = given;
  return {
    memoryBytes: memoryFrom(given.memoryBytes),
    spillDirectory: checkedPath('spillDirectory', spillDirectory),
    device: deviceFrom(device, 'device'),
  };
}

export function keysFrom(by: SortKey | readonly SortKey[]): SortKey[] {
  return Array.isArray(by) ? [...(by as SortKey[])] : [by as SortKey];
}
