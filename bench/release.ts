// An earlier version of hipsort as the peer `release`, loaded into this process from its own folder.
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { log } from '../lib/cli/bench/log.js';
import { Trial } from '../lib/cli/bench/trial.js';
import { messageOf } from '../lib/common/errors.js';
import type * as Hipsort from '../lib/index.js';
import type { OperationSpec } from '../lib/verify/operation.js';

export type Release = typeof Hipsort;

/** `folder` is a checkout that has been built, or an installed package. */
export async function loadRelease(folder: string): Promise<Release> {
  return (await import(pathToFileURL(join(resolve(folder), 'dist/index.js')).href)) as Release;
}

/** Undefined unless the operation is a function of the release's main module, and takes the job. */
export async function timeRelease(
  release: Release,
  ours: Trial,
  threads: number,
): Promise<number | undefined> {
  const { given, source, operation, settings } = ours;
  const call = Reflect.get(release, given.op) as OperationSpec['call'] | undefined;
  if (!call) return undefined;
  release.setThreads(given.threads ?? threads);
  const device = release.openDevice(settings.device.id);
  try {
    using trial = await Trial.of({ device, runs: settings.runs }, given, source, {
      ...operation,
      call,
    });
    await trial.prepare();
    return (await trial.time()).medianUs;
  } catch (error) {
    log(`release is left out: ${messageOf(error)}`);
    return undefined;
  } finally {
    device.trim();
  }
}
