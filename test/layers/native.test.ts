// Holds the includes of native/ to the layers of docs/architecture.md. clang-tidy finds circles of
// headers, but can restrict only system headers, and not by the folder that includes them.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import { expect, test } from 'vitest';

import { root } from '../support/child.js';
import { isBuiltOn, layerOf, LAYERS, mayUse } from './layers.js';

/** Other projects' headers, and the one folder that may include them. */
const FOREIGN = [
  [/^(hip|hipcub|rocprim|cub|cuda|thrust)[/_.]/, 'native/gpu/vendor/'],
  [/^(napi|node_api|js_native_api)[_.]/, 'native/binding/'],
];

function faultsIn(file, text) {
  const layer = layerOf(file);
  if (!layer) return [`${file} is in no layer`];
  return Array.from(text.matchAll(/^\s*#\s*include\s*["<]([^">]+)/gm), ([, name]) => name)
    .filter((name) => {
      const paths = [posix.dirname(file), 'native'].map((folder) => posix.join(folder, name));
      const own = paths.find((path) => existsSync(join(root, path)));
      if (own) return !mayUse(layer, layerOf(own));
      return FOREIGN.some(([names, folder]) => names.test(name) && !file.startsWith(folder));
    })
    .map((name) => `${file} may not include ${name}`);
}

test('the layers exist, and none is built on itself', () => {
  expect(LAYERS.filter((path) => !existsSync(join(root, path)) || isBuiltOn(path, path))).toEqual(
    [],
  );
});

test('every file includes only what its layer may use', () => {
  const files = readdirSync(join(root, 'native'), { recursive: true })
    .map((path) => `native/${path.replaceAll('\\', '/')}`)
    .filter((path) => /\.(h|hpp|cpp|hip|cu)$/.test(path));
  expect(files).toContain('native/gpu/planner/choose.cpp');
  expect(files.flatMap((file) => faultsIn(file, readFileSync(join(root, file), 'utf8')))).toEqual(
    [],
  );
});

test.for([
  ['native/gpu/vendor/a.h', '"gpu/planner/plan.h"'],
  ['native/gpu/vendor/a.h', '"../planner/plan.h"'],
  ['native/gpu/ops/select/a.hip', '"gpu/ops/sort/algorithms.h"'],
  ['native/cpu/ops/a.cpp', '<gpu/planner/plan.h>'],
  ['native/gpu/block/a.h', '<hip/hip_runtime.h>'],
  ['native/runtime/a.cpp', '<napi.h>'],
  ['native/unheard_of/a.cpp', '<vector>'],
])('%s is refused with %s', ([file, header]) => {
  expect(faultsIn(file, `#include ${header}\n`)).toHaveLength(1);
});
