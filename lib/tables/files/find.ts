// Finds the files that the given paths stand for, and the columns that their folders' names hold.
import type { Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, normalize, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';

import { unreadable } from './failure.js';

/** A column's name, and its value in one file. */
export type Partition = [name: string, value: string | null];

export interface FoundFile {
  path: string;
  partitions: Partition[];
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

function partitionsIn(folders: string[]): Partition[] {
  const pairs = folders.flatMap((folder): Partition[] => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
    return name
      ? [[unescape(name), value === '__HIVE_DEFAULT_PARTITION__' ? null : unescape(value!)]]
      : [];
  });
  return [...new Map(pairs)];
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Such a table keeps the files of deleted and replaced rows, and only its log tells them from the others. */
async function refuseTable(folder: string, names: string[]): Promise<void> {
  const metadata = names.includes('metadata') ? await namesIn(join(folder, 'metadata')) : [];
  const kind =
    (names.includes('_delta_log') && 'a Delta') ||
    (names.includes('.hoodie') && 'a Hudi') ||
    (metadata.some((name) => /\.metadata\.json(\.gz)?$/.test(name)) && 'an Iceberg');
  if (kind)
    throw unreadable(
      folder,
      `it is ${kind} table, whose folder also holds deleted rows; export the table as Parquet, or name its current files one by one`,
    );
}

/** A folder may be a part of such a table. */
async function refuseTableAbove(folder: string): Promise<void> {
  if (!/^data$|=/.test(basename(folder))) return;
  await refuseTable(dirname(folder), await namesIn(dirname(folder)));
  await refuseTableAbove(dirname(folder));
}

/** `real` is the folder's path behind any links, and `above` has those of the folders that lead to it. */
async function* filesIn(
  folder: string,
  real: string,
  above: string[],
  out: string,
): AsyncGenerator<string> {
  const entries: Dirent[] = await readdir(folder, { withFileTypes: true }).catch(
    (error: unknown) => {
      throw unreadable(folder, error);
    },
  );
  await refuseTable(
    folder,
    entries.map(({ name }) => name),
  );
  const visible = entries.filter(({ name }) => !/^[._]/.test(name));
  for (const entry of visible.sort((a, b) => byName(a.name, b.name))) {
    const path = join(folder, entry.name);
    const isLink = entry.isSymbolicLink();
    const target = isLink ? await realpath(path).catch(() => path) : join(real, entry.name);
    if (target === out || target === real || above.includes(target)) continue;
    const isFolder = (isLink ? await stat(path).catch(() => undefined) : entry)?.isDirectory();
    if (isFolder) yield* filesIn(path, target, [...above, real], out);
    else yield path;
  }
}

/** `out` is the output's path behind any links. */
export async function findFiles(
  paths: string[],
  out: string,
  signal: AbortSignal | undefined,
): Promise<FoundFile[]> {
  const found: FoundFile[] = [];
  const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  for (const [i, given] of paths.entries()) {
    const root = resolve(given);
    if (!stats[i]?.isDirectory()) {
      found.push({ path: root, partitions: partitionsIn(dirname(normalize(given)).split(sep)) });
      continue;
    }
    await refuseTableAbove(root);
    const before = found.length;
    for await (const path of filesIn(root, await realpath(root), [], out)) {
      signal?.throwIfAborted();
      found.push({ path, partitions: partitionsIn(dirname(path).slice(root.length).split(sep)) });
    }
    if (found.length === before) throw unreadable(root, 'it is a folder with no files');
  }
  return found;
}
