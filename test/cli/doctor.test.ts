// The doctor on this machine. test/simulator/broken.test.ts has it meet broken GPUs.
import { describe, expect, test, vi } from 'vitest';

import { stepsFor } from '../../lib/cli/doctor/checks.js';
import { timeHostMemory } from '../../lib/cli/doctor/host-memory.js';
import type { DoctorReport } from '../../lib/cli/doctor/report.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { Graph, listDevices, openDevice, Sampler } from '../../lib/index.js';
import { whyNoGpuBackend } from '../../lib/runtime/system.js';
import { folderOf } from '../amd/support/scratch.js';
import { runNode } from '../support/child.js';
import { runDoctor } from '../support/doctor.js';

test('it checks every device, and gives a reason for every backend without one', () => {
  const { status, stdout } = runDoctor(['--json']);
  const { healthy, backends } = JSON.parse(stdout) as DoctorReport;
  const checked = backends.flatMap(({ devices }) => devices).filter(({ problem }) => !problem);
  expect(checked).toMatchObject(listDevices().map(({ id }) => ({ id, failures: [] })));
  expect(Math.min(...checked.map(({ passed }) => passed))).toBeGreaterThan(10);
  for (const { speeds } of checked) {
    expect(speeds).toContainEqual({
      job: expect.stringMatching(/^top-50/),
      us: expect.any(Number),
      floorUs: expect.any(Number),
    });
  }
  for (const { available, reason } of backends) expect(Boolean(reason)).toBe(!available);
  expect([status, healthy]).toEqual([0, true]);
});

test.for(listDevices())('it times a host buffer both ways on $id', ({ id }) => {
  const speeds = timeHostMemory(openDevice(id), 5000, 2);
  expect(speeds.map(({ job }) => job.split(', ').at(-1))).toEqual(['in a view', 'uploaded first']);
  for (const { us } of speeds) expect(us).toBeGreaterThan(0);
});

test('it names addons that are missing or unloadable, and fails without the CPU', () => {
  const HIPSORT_BACKENDS_DIR = folderOf({ 'hip6/build/Release/hip6.node': 'not a library' });
  const { status, stdout } = runDoctor([], {
    HIPSORT_BACKENDS_DIR,
    HSA_OVERRIDE_GFX_VERSION: '11.0.0',
  });
  expect(stdout).toContain("HSA_OVERRIDE_GFX_VERSION='11.0.0'");
  expect(stdout).toMatch(whyNoGpuBackend ?? /hip\n {2}no runtime: .*Install ROCm/);
  expect(stdout).toMatch(whyNoGpuBackend ?? /cuda\n {2}not built: .*HIPSORT_BACKENDS=cuda/);
  expect(stdout).toMatch(/cpu\n .*npx hipsort build/);
  expect(status).toBe(1);
});

describe('its checks', () => {
  const cpu = openDevice('cpu');

  /** The steps that fail while an operation is replaced by `broken(original)`. */
  async function failuresWith(name, broken) {
    const operation = OPERATIONS.get(name);
    const { call } = operation;
    using _ = vi.spyOn(operation, 'call').mockImplementation(broken(call));
    const failures = [];
    for await (const step of stepsFor(cpu)) {
      if (step.name.startsWith(`${name} of`))
        await (async () => step.run())().catch(() => failures.push(step.name));
    }
    return failures;
  }

  const without =
    (option) =>
    (call) =>
    (...args) =>
      call(...args.slice(0, -1), { ...args.at(-1), [option]: undefined });
  const firstColumns =
    (count) =>
    (call) =>
    (columns, { descending, nan }) =>
      call(columns.slice(0, count), { descending: descending?.slice(0, count), nan });

  test.for([
    ['lexsort', 'its second column', firstColumns(1)],
    ['lexsort', 'its third column', firstColumns(2)],
    ['sample', 'the mask', without('mask')],
    ['sample', 'the bias', without('bias')],
    ['sample', 'top logprobs', without('topLogprobs')],
    ['next', 'the slots', without('slots')],
    ['sortPairs', 'the direction', without('descending')],
    ['mean', 'the offsets', without('offsets')],
  ])('notice a %s that ignores %s', async ([name, , broken]) => {
    expect(await failuresWith(name, broken)).not.toEqual([]);
  });

  test.for(['repetitionPenalty', 'frequencyPenalty', 'presencePenalty'])(
    'notice a sampler that ignores %s',
    async (penalty) => {
      const { set } = Sampler.prototype;
      using _ = vi.spyOn(Sampler.prototype, 'set').mockImplementation(function (...args) {
        without(penalty)(set.bind(this))(...args);
      });
      expect(await failuresWith('next', (call) => call)).toContainEqual(
        expect.stringMatching(/penalties/),
      );
    },
  );

  test('notice a graph that runs only once', async () => {
    const [{ launch }, launched] = [Graph.prototype, new WeakSet()];
    using _ = vi.spyOn(Graph.prototype, 'launch').mockImplementation(function () {
      if (!launched.has(this)) launch.call(this);
      launched.add(this);
    });
    expect(await failuresWith('gather', (call) => call)).toEqual([
      expect.stringMatching(/replayed$/),
    ]);
  });
});

/** `files` maps the device files of a made-up machine to whether they can be opened. */
function explain(files: Record<string, boolean>, env: Record<string, string> = {}): string {
  const source = `
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    import { explainNoGpu } from './dist/runtime/hardware.js';
    const files = ${JSON.stringify(files)};
    fs.existsSync = (path) => Object.keys(files).some((file) => file.startsWith(path));
    fs.readdirSync = () => Object.keys(files).map((file) => file.split('/').at(-1));
    fs.accessSync = (path) => { if (!files[path]) throw new Error('EACCES'); };
    syncBuiltinESMExports();
    process.env = ${JSON.stringify(env)};
    console.log(explainNoGpu('hip', 'no GPU'));`;
  return runNode(['--input-type=module', '-e', source]).stdout;
}

describe('when the runtime sees no GPU', () => {
  const open = { '/dev/kfd': true, '/dev/dri/renderD128': true, '/dev/dri/renderD129': false };

  test.for([
    [{}, {}, /^no GPU\. There is no \/dev\/kfd/],
    [{ ...open, '/dev/kfd': false }, {}, /^no permission: .*open \/dev\/kfd\. .*-aG render/],
    [{ ...open, '/dev/dri/renderD128': false }, {}, /^no permission: .*renderD128/],
    [open, { HIP_VISIBLE_DEVICES: '' }, /^hidden: .*HIP_VISIBLE_DEVICES=''\. Unset/],
    [{ '/dev/dxg': true }, {}, /^no GPU\. This is WSL2: .*HSA_ENABLE_DXG_DETECTION=1/],
    [open, {}, /^no GPU\. Check that this runtime supports/],
  ] as const)('%j and %j give %s', ([files, env, explanation]) => {
    expect(explain(files, env)).toMatch(explanation);
  });
});
