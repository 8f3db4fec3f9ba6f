// The layers, as the tables of docs/architecture.md state them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { root } from '../support/child.js';

const page = readFileSync(join(root, 'docs/architecture.md'), 'utf8');
const section = page.split(/^## /m).find((text) => text.startsWith('Layers'));
const pathsIn = (cell) => Array.from(cell.matchAll(/`([^`]+)`/g), ([, path]) => path);

/** Each folder or file that a table names, with those that it names as built on. */
const BUILT_ON = new Map();
for (const [, paths, lower] of section.matchAll(/^\| (`.*?) \|(.*?)\|/gm)) {
  const [top] = /^\w+\//.exec(pathsIn(paths)[0]);
  for (const path of pathsIn(paths))
    BUILT_ON.set(
      path,
      pathsIn(lower).map((own) => top + own),
    );
}

export const LAYERS = [...BUILT_ON.keys()];

/** The longest path of the tables that holds this file. */
export function layerOf(file) {
  return LAYERS.filter((path) => file.startsWith(path)).sort((a, b) => b.length - a.length)[0];
}

export function isBuiltOn(upper, lower) {
  return BUILT_ON.get(upper).some((own) => own === lower || isBuiltOn(own, lower));
}

export const mayUse = (user, used) => user === used || isBuiltOn(user, used);
