// Loads the packed tarball in the ways that Node code is deployed. .ci/package runs this, with
// HIPSORT_CONSUMER naming a copy of project/ in which npm has installed HIPSORT_TARBALL.
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { folderOf } from '../amd/support/scratch.js';
import { root } from '../support/child.js';

const { HIPSORT_CONSUMER: project = '', HIPSORT_TARBALL: tarball = '' } = process.env;
const tools = join(import.meta.dirname, 'node_modules');
const loadTool = createRequire(import.meta.url);

const WINDOWS_NODE = join(root, 'scripts/wine/node.sh');
const PROGRAMS = ['imports.mjs', 'requires.cjs'];
const PASSED = { status: 0, output: `passed on ${process.arch}` };

function run(cwd, [program, ...args], env = {}) {
  const { status, stdout, stderr } = spawnSync(program, args, {
    cwd,
    encoding: 'utf8',
    env: { ...process.env, DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', ...env },
    timeout: 240_000,
  });
  return { status, output: `${stdout}${stderr}`.trim() };
}

function bundle(program, format, folder) {
  const outfile = join(folder, `${program}.${format === 'esm' ? 'mjs' : 'cjs'}`);
  const { warnings } = loadTool('esbuild').buildSync({
    entryPoints: [join(project, program)],
    bundle: true,
    platform: 'node',
    format,
    outfile,
  });
  expect(warnings).toEqual([]);
  return outfile;
}

describe.skipIf(!project)('the tarball', () => {
  test('has no install script, and brings no build tool', () => {
    const { packages } = JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8'));
    const own = packages['node_modules/hipsort'];
    expect(own.hasInstallScript).toBeUndefined();
    expect(Object.keys(own.dependencies)).toEqual([
      'hyparquet',
      'hyparquet-writer',
      'node-addon-api',
      'node-gyp-build',
    ]);
    expect(packages['node_modules/cmake-js']).toBeUndefined();
  });

  test('`hipsort build` names the command that installs its build tool', () => {
    const command = ['node', 'node_modules/hipsort/dist/cli/main.js', 'build'];
    expect(run(project, command, { HIPSORT_BACKENDS: 'cpu' })).toEqual({
      status: 1,
      output: expect.stringContaining('`npm install --no-save cmake-js@8`'),
    });
  });

  test.for([
    ['imports.mjs', 'esm'],
    ['imports.mjs', 'cjs'],
    ['requires.cjs', 'cjs'],
  ])('esbuild bundles %s as %s, beside node_modules', ([program, format]) => {
    const file = bundle(program, format, join(project, 'out/server'));
    expect(readFileSync(file, 'utf8')).toContain('ERR_DEVICE_UNAVAILABLE');
    expect(run('/', ['node', file])).toEqual(PASSED);
  });

  test.for(['esm', 'cjs'])('a bundle as %s that is moved away says what to do', (format) => {
    const { status, output } = run('/', ['node', bundle('imports.mjs', format, folderOf({}))]);
    expect(output).toMatch(/^HipsortError: .*bundled: .*Mark hipsort as external/m);
    expect(status).toBe(1);
  });

  test.for(['imports.mjs', 'only-requires.cjs'])(
    'the files that @vercel/nft traces from %s are enough',
    async (program) => {
      const { nodeFileTrace } = loadTool('@vercel/nft');
      const { fileList } = await nodeFileTrace([join(project, program)], { base: project });
      const deployed = folderOf({});
      for (const file of fileList) cpSync(join(project, file), join(deployed, file));
      expect(existsSync(join(deployed, 'node_modules/hipsort/native'))).toBe(false);
      expect(run(deployed, ['node', program])).toEqual(PASSED);

      rmSync(join(deployed, 'node_modules/hipsort/backends'), { recursive: true });
      expect(run(deployed, ['node', program]).output).toMatch(
        /^HipsortError: .*left out: .*deploy/m,
      );
    },
  );

  test.for(['jest', 'jest-29'])('%s needs no configuration', (jest) => {
    copyFileSync(join(project, 'realm.test.js'), join(project, 'again.test.js'));
    const command = ['node', join(tools, jest, 'bin/jest.js'), '--runInBand', '--no-colors'];
    expect(run(project, command)).toEqual({
      status: 0,
      output: expect.stringContaining('6 passed, 6 total'),
    });
  });

  test('pnpm installs it without a question', () => {
    const folder = folderOf({ 'package.json': '{ "private": true }' });
    const pnpm = join(tools, `@pnpm/exe.linux-${process.arch}/pnpm`);
    const store = `--store-dir=${folderOf({})}`;
    expect(run(folder, [pnpm, 'add', store, tarball, 'apache-arrow@21'])).toMatchObject({
      status: 0,
    });
    for (const program of PROGRAMS) {
      copyFileSync(join(project, program), join(folder, program));
      expect(run(folder, ['node', program])).toEqual(PASSED);
    }
  });

  test.for(PROGRAMS)('Bun runs %s', (program) => {
    const bun = join(tools, `@oven/bun-linux-${process.arch}/bin/bun`);
    expect(run(project, [bun, program])).toEqual(PASSED);
  });

  test.for(PROGRAMS)('Deno runs %s', (program) => {
    const deno = join(tools, `@deno/linux-${process.arch}-glibc/deno`);
    const command = [deno, 'run', '--allow-all', program];
    expect(run(project, command, { DENO_DIR: folderOf({}) })).toEqual(PASSED);
  });

  test('it runs where external buffers are forbidden, as in Electron', () => {
    // A copy of the addon calls a function that refuses, in place of Node's.
    const [allowed, refusing] = ['napi', 'deny'].map((at) => `${at}_create_external_arraybuffer`);
    const folder = folderOf({
      'refuse.c': `#include <stdio.h>
        int ${refusing}() { puts("refused"); return 22; /* napi_no_external_buffers_allowed */ }`,
      'cpu/build/Release/cpu.node': '',
    });
    execFileSync('cc', ['-shared', '-fPIC', 'refuse.c', '-o', 'refuse.so'], { cwd: folder });
    const prebuild = `node_modules/hipsort/backends/cpu/prebuilds/linux-${process.arch}/cpu.glibc.node`;
    const addon = readFileSync(join(project, prebuild), 'latin1').replaceAll(allowed, refusing);
    writeFileSync(join(folder, 'cpu/build/Release/cpu.node'), addon, 'latin1');

    const env = { HIPSORT_BACKENDS_DIR: folder, LD_PRELOAD: join(folder, 'refuse.so') };
    const { status, output } = run(project, ['node', 'imports.mjs'], env);
    expect(new Set(output.split('\n'))).toEqual(new Set(['refused', PASSED.output]));
    expect(status).toBe(0);
  });

  test('an arm64 Node runs it', () => {
    const node = 'exec qemu-aarch64 "$QEMU_LD_PREFIX/usr/bin/node" imports.mjs';
    const command = [join(root, 'scripts/aarch64/with.sh'), 'sh', '-c', node];
    expect(run(project, command)).toEqual({ status: 0, output: 'passed on arm64' });
  });

  // No registry has a Node for musl. Bun's makers publish one of Bun, which Debian's musl loads.
  test("a Bun for Alpine runs it, on musl's own C library", () => {
    // Bun needs a libstdc++, and the oldest one at hand lacks only these of musl.
    const folder = folderOf({
      'rest.c': 'void __cpu_indicator_init() {} char __strftime_l, __cpu_model[16];',
    });
    const { version } = loadTool('bun/package.json');
    const setUp = `npm pack --silent @oven/bun-linux-x64-musl@${version} | xargs tar -xf
      cc -shared -nostdlib rest.c -o ld-linux-x86-64.so.2
      ln -s "$ROCM_PATH/lib/libstdc++.so.6" "$ROCM_PATH/lib/libgcc_s.so.1" .`;
    execFileSync(join(root, 'scripts/rocm/with-6.sh'), ['sh', '-ec', setUp], { cwd: folder });

    // node-gyp-build would otherwise look for /etc/alpine-release.
    const env = { LIBC: 'musl', LD_LIBRARY_PATH: folder };
    const bun = join(folder, 'package/bin/bun');
    expect(run(project, [bun, 'imports.mjs'], env)).toEqual(PASSED);
    expect(run(project, [bun, 'node_modules/hipsort/dist/cli/main.js', 'doctor'], env)).toEqual({
      status: 0,
      output: expect.stringContaining('Every usable device gave the right answers.'),
    });
  });

  test.for(PROGRAMS)('Node for Windows runs %s', (program) => {
    expect(run(project, [WINDOWS_NODE, program])).toEqual(PASSED);
  });

  test("its README's example runs, and draws the same token on Linux and on Windows", () => {
    const readme = readFileSync(join(project, 'node_modules/hipsort/README.md'), 'utf8');
    writeFileSync(join(project, 'readme.mjs'), /```js\n(.*?)```/s.exec(readme)![1]);
    const onLinux = run(project, ['node', 'readme.mjs']);
    expect(onLinux).toEqual({ status: 0, output: expect.stringContaining('Int32Array') });
    expect(run(project, [WINDOWS_NODE, 'readme.mjs'])).toEqual(onLinux);
  });

  test('on Windows, its host need not be named node.exe', () => {
    const folder = folderOf({
      'rename.cjs': `const { execFileSync } = require('node:child_process');
        const host = require('node:path').join(__dirname, 'electron.exe');
        require('node:fs').copyFileSync(process.execPath, host);
        console.log(String(execFileSync(host, ['imports.mjs'])));`,
    });
    expect(run(project, [WINDOWS_NODE, join(folder, 'rename.cjs')])).toEqual(PASSED);
  });

  test("on Windows, 'auto' takes the CPU in silence, and 'hip' says why not", () => {
    const script = `const { openDevice } = require('hipsort');
      console.log(openDevice().id);
      try { openDevice('hip'); } catch (error) { console.log(error.message); }`;
    expect(run(project, [WINDOWS_NODE, '-e', script]).output).toMatch(
      /^cpu\ndevice 'hip' is unavailable: .*need Linux or WSL2, and this is Windows.*$/,
    );
  });
});
