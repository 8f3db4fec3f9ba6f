// Writes a file that appears whole or not at all.
import { open, rename, stat, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';

import { randomName, Temporary, writingIn } from '../external/disk.js';

/**
 * `write` fills a draft in `draftFolder`, which then takes the place of `path`. It keeps the permissions
 * of a file that it replaces, and has no others at any time.
 */
export async function writeWhole(
  path: string,
  write: (file: FileHandle, draftPath: string) => Promise<void>,
  draftFolder = dirname(path),
): Promise<void> {
  const mode = await stat(path).then(
    (replaced) => replaced.mode & 0o777,
    () => undefined,
  );
  await using draft = new Temporary(draftFolder, `.hipsort-${randomName()}`);
  await writingIn(draftFolder, async () => {
    await using file = await open(draft.path, 'wx', mode);
    await write(file, draft.path);
    // The umask may have taken permissions away.
    if (mode !== undefined) await file.chmod(mode);
    await file.sync();
  });
  await rename(draft.path, path);
}
