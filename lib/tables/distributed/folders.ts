// The output folder of a sort across machines, and the work folder beside it.
import { createHash } from 'node:crypto';
import { chmod, chown, mkdir, readdir, realpath, rename, rmdir, stat } from 'node:fs/promises';
import { basename, dirname, sep } from 'node:path';

import { codedError, codeOf } from '../../common/errors.js';
import { randomName, remove } from '../external/disk.js';
import { inWork, PARTS_FOLDER, workFolderName, type Flow } from './jobs.js';

/** What an earlier sort has written, and the marks that other tools leave, such as _SUCCESS. */
const REPLACEABLE = /^(part-\d{5}\.\w+|_SUCCESS|\.DS_Store)$/;
const STICKY = 0o1000;

/** The ids of all sorts into one folder start alike, so that they can find each other. */
function idPrefixOf(out: string): string {
  return createHash('sha256').update(basename(out)).digest('hex').slice(0, 12);
}

export function newFlowId(out: string): string {
  return idPrefixOf(out) + randomName();
}

/** The ids of the sorts into `out` whose work folders exist. */
export async function flowsInto(out: string): Promise<string[]> {
  const start = workFolderName({ id: '' });
  return (await readdir(dirname(out)))
    .filter((name) => name.startsWith(start + idPrefixOf(out)))
    .map((name) => name.slice(start.length));
}

/** Why parts can't be published as `out`, if they can't. */
export async function obstacleAt(out: string, overwrite: boolean): Promise<string | undefined> {
  let names;
  try {
    names = await readdir(out);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (codeOf(error) === 'ENOTDIR') return 'it is a file, and parts need a new or empty folder';
    throw error;
  }
  const other = names.find((name) => !REPLACEABLE.test(name));
  if (other) {
    const rule = overwrite
      ? 'overwrite replaces only the parts of a sort'
      : 'parts need a new or empty folder';
    return `it holds ${other}, and ${rule}`;
  }
  if (overwrite || names.length === 0) return undefined;
  return 'the output of a sort is there already; give a new or empty folder, or replace it with overwrite';
}

export async function inputInside(
  out: string,
  inputs: readonly string[],
): Promise<string | undefined> {
  const paths = await Promise.all(inputs.map((path) => realpath(path)));
  return inputs.find((path, i) => path.startsWith(out + sep) || paths[i]!.startsWith(out + sep));
}

/**
 * Whoever may write to the parent may write to this folder, as the workers of other users must. Not
 * so under a sticky parent such as /tmp, where users can't touch each other's files.
 */
export async function makeSharedFolder(path: string): Promise<void> {
  await mkdir(path);
  const [parent, own] = await Promise.all([stat(dirname(path)), stat(path)]);
  if (parent.mode & STICKY) return;
  const hasGroup =
    own.gid === parent.gid ||
    (await chown(path, -1, parent.gid).then(
      () => true,
      () => false,
    ));
  const shared = parent.mode & 0o002 ? 0o077 : hasGroup && parent.mode & 0o020 ? 0o070 : 0;
  // Some network file systems have no modes to change, and let everyone write.
  if (shared) await chmod(path, own.mode | shared).catch(() => {});
}

/** Gives the folder of parts its name. Of two attempts at once, one succeeds and the other changes nothing. */
export async function publishParts(flow: Flow): Promise<void> {
  const { out, overwrite } = flow;
  const [parts, replaced] = [inWork(flow, PARTS_FOLDER), `${inWork(flow)}-replaced`];
  const obstacle = await obstacleAt(out, overwrite);
  if (obstacle) throw codedError('ERR_FLOW_FAILED', `can't write ${out}: ${obstacle}`);
  const old = await stat(out).catch(() => undefined);
  if (old) {
    await chmod(parts, old.mode).catch(() => {}); // Only its owner may.
    // The earlier output stays outside the work folder, which an abort would remove.
    await (overwrite ? rename(out, replaced) : rmdir(out));
  }
  try {
    await rename(parts, out);
  } catch (error) {
    if (old && overwrite) await rename(replaced, out);
    throw error;
  }
}

/** An earlier output goes only once the new one has taken its place. */
export async function removeWork(flow: Flow, isPublished: boolean): Promise<void> {
  if (isPublished) await remove(`${inWork(flow)}-replaced`);
  await remove(inWork(flow));
}
