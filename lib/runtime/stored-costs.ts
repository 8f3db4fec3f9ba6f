// The planner's costs that `hipsort tune` fitted, in the user's cache folder.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

import type { Device } from './device.js';
import { packageVersion } from './version.js';

const FORMAT = 2;

function fileOf({ arch, name }: Device): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(cache, 'hipsort', 'tuning', `${`${arch} ${name}`.replaceAll(/\W+/g, '-')}.json`);
}

/** Gives the file's path. */
export function storeCosts(device: Device, costs: Float64Array): string {
  const file = fileOf(device);
  const stored = {
    format: FORMAT,
    hipsort: packageVersion(),
    device: device.name,
    costs: [...costs],
  };
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, `${JSON.stringify(stored)}\n`);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

export function loadCosts(device: Device): void {
  try {
    const { format, hipsort, costs } = JSON.parse(readFileSync(fileOf(device), 'utf8')) as Record<
      string,
      unknown
    >;
    const isList = Array.isArray(costs) && costs.every((cost) => typeof cost === 'number');
    if (format === FORMAT && hipsort === packageVersion() && isList) {
      device.addon.setCosts(device.index, Float64Array.from(costs));
    }
  } catch {
    // Costs change only speed, so the built-in ones will do for a file that can't be used.
  }
}
