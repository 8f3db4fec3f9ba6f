// Guards against the ways in which new hipCUB releases have broken other projects' builds.
import { spawnSync } from 'node:child_process';

import { describe, expect, test } from 'vitest';

import { root } from '../support/child.js';
import { gpuSourceText } from './support/sources.js';

function compileWith(macros: readonly string[], level: number): string {
  const input = `#include "native/gpu/vendor/cub_level.h"\nstatic_assert(HIPSORT_CUB_LEVEL == ${level});`;
  const args = [
    ...macros.map((macro) => `-D${macro}`),
    '-std=c++20',
    '-fsyntax-only',
    '-xc++',
    '-',
  ];
  return spawnSync('c++', args, { cwd: root, input, encoding: 'utf8' }).stderr;
}

describe.skipIf(process.platform !== 'linux')('the CUB level', () => {
  test.for([
    [['HIPCUB_VERSION=3 * 100000 + 4 * 100 + 0'], 200500],
    [['HIPCUB_VERSION=400000'], 200700],
    [['HIPCUB_VERSION=400200'], 200802],
    [['HIPCUB_VERSION=500000'], 300000],
    [['HIPCUB_VERSION=400600', 'HIPCUB_CCCL_VERSION=300003'], 300003],
    [['HIPCUB_VERSION=500000', 'HIPCUB_CCCL_VERSION=200802'], 200802],
    [['CUB_VERSION=300001'], 300001],
  ] as const)('of %j is %i', ([macros, level]) => {
    expect(compileWith(macros, level)).toBe('');
    expect(compileWith(macros, level + 1)).toMatch(/static.assert/);
  });

  test('of too old a hipCUB is an error', () => {
    expect(compileWith(['HIPCUB_VERSION=300300'], 0)).toContain('needs hipCUB 3.4');
  });
});

describe.skipIf(process.platform !== 'linux')("hipCUB's headers", () => {
  const IRREGULAR: Record<string, string> = {
    DoubleBuffer: 'util_type',
    Traits: 'util_type',
    Min: 'thread/thread_operators',
    Max: 'thread/thread_operators',
    Sum: 'thread/thread_operators',
  };

  /** DeviceRadixSort is in device/device_radix_sort. */
  function headerOf(name: string): string {
    const words = name.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
    return `<hipcub/${IRREGULAR[name] ?? `${words[0]}/${words.join('_')}`}.hpp>`;
  }

  function complaints(source: string): string[] {
    const names = new Set(source.match(/(?<=\b(?:vendor_cub|hipcub)::)\w+/g));
    const missing = [...names].filter((name) => !source.includes(`#include ${headerOf(name)}`));
    return [
      ...missing.map((name) => `${name} needs ${headerOf(name)}`),
      ...(source.match(/hipcub\/hipcub\.hpp|using namespace (?:vendor_cub|hipcub)/g) ?? []),
    ];
  }

  test('each name that we use has its own included, and the umbrella is not', () => {
    expect(gpuSourceText()).toContain('vendor_cub::DeviceRadixSort');
    expect(complaints(gpuSourceText())).toEqual([]);
  });

  test('a name without its header is found, and so is the umbrella', () => {
    const planted = '#include <hipcub/hipcub.hpp>\nvendor_cub::Traits<int> a; hipcub::BlockRake b;';
    expect(complaints(planted)).toEqual([
      'Traits needs <hipcub/util_type.hpp>',
      'BlockRake needs <hipcub/block/block_rake.hpp>',
      'hipcub/hipcub.hpp',
    ]);
  });
});
