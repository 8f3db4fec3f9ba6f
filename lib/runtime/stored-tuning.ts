// The planner's costs and crossovers that `hipsort tune` fitted, in the user's cache folder.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

import type { Device } from './device.js';
import { packageVersion } from './version.js';

const FORMAT = 3;

export interface Tuning {
  costs: readonly number[];
  crossovers: Record<string, number>;
}

export const BUILT_IN_TUNING: Tuning = { costs: [], crossovers: {} };

export function tuningOf({ addon, index }: Device): Tuning {
  return { costs: [...addon.costs(index)], crossovers: addon.crossovers(index) };
}

export function setTuning({ addon, index }: Device, { costs, crossovers }: Tuning): void {
  addon.setCosts(index, Float64Array.from(costs));
  addon.setCrossovers(index, crossovers);
}

function fileOf({ arch, name }: Device): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(cache, 'hipsort', 'tuning', `${`${arch} ${name}`.replaceAll(/\W+/g, '-')}.json`);
}

/** Stores the device's present tuning, and gives the file's path. */
export function storeTuning(device: Device): string {
  const file = fileOf(device);
  const stored = {
    format: FORMAT,
    hipsort: packageVersion(),
    device: device.name,
    ...tuningOf(device),
  };
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, `${JSON.stringify(stored)}\n`);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

export function loadTuning(device: Device): void {
  const before = tuningOf(device);
  try {
    const stored = JSON.parse(readFileSync(fileOf(device), 'utf8')) as Record<string, unknown>;
    const { format, hipsort, costs } = stored;
    const isList = Array.isArray(costs) && costs.every((cost) => typeof cost === 'number');
    if (format === FORMAT && hipsort === packageVersion() && isList) {
      setTuning(device, stored as unknown as Tuning);
    }
  } catch {
    // Tuning changes only speed, so a file that can't be used is ignored.
    setTuning(device, before);
  }
}
