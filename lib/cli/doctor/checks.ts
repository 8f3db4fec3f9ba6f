// Runs the table's checks. Each is held against plain JavaScript, and a GPU's also against the CPU.
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { BUILT_IN_TUNING, setTuning, tuningOf } from '../../runtime/stored-tuning.js';
import { answerOf, requireRight, wrongAnswer } from '../../verify/answers.js';
import { PlacedCall, tensorsOf } from '../../verify/calls.js';
import { OPERATIONS } from '../../verify/index.js';
import type { Answer, Tensor } from '../../verify/inputs.js';
import { Unavailable, type Check, type OperationSpec } from '../../verify/operation.js';
import { withAlgorithm } from '../addon-calls.js';
import { record } from './replays.js';

export interface CheckStep {
  name: string;
  /** Throws or rejects if the answer is wrong. */
  run: () => unknown;
}

interface Listed {
  name: string;
  operation: OperationSpec;
  check: Check;
}

/** Elements. */
const MOST_REPLAYED = 110_000;

/** Which kernels run depends on a GPU's compute units and tuning. Untuned, these sizes launch them all. */
const OTHER_GPU_SIZES = [1, 304];

function nameOf(operation: string, { args, algorithm, variant }: Check): string {
  const [x] = tensorsOf(args);
  const call = x ? `${operation} of ${x.shape.join(' × ')} ${x.dtype}` : operation;
  return [algorithm, call, variant].filter(Boolean).join(', ');
}

async function answerOn(device: Device, operation: OperationSpec, check: Check): Promise<Answer> {
  using call = new PlacedCall(operation, check.args, { device, resident: true });
  return await answerOf(
    operation,
    check.args,
    withAlgorithm(device, check.algorithm, () => call.run()),
  );
}

function bytesOf({ data }: Tensor): Buffer {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

/** This sees what JavaScript can't: the bits of a NaN, and the token that a seed gives. */
function requireCpuBits(answer: Answer, onCpu: Answer, { tolerance }: OperationSpec): void {
  for (const [path, expected] of Object.entries(onCpu)) {
    const mayRound = tolerance !== undefined && expected.dtype.includes('float');
    if (!mayRound && !bytesOf(answer[path]!).equals(bytesOf(expected))) {
      throw wrongAnswer(`${path} differs from the CPU's`);
    }
  }
}

async function judge(device: Device, { operation, check }: Listed, answer: Answer): Promise<void> {
  await requireRight(operation, check.args, answer);
  if (device.backend === 'cpu' || check.dependsOnDevice) return;
  const onCpu = await answerOn(openDevice('cpu'), operation, { ...check, algorithm: undefined });
  requireCpuBits(answer, onCpu, operation);
}

async function checksFor(device: Device): Promise<Listed[]> {
  const all: Listed[] = [];
  for (const [name, operation] of OPERATIONS) {
    try {
      for await (const check of operation.checks(device.backend !== 'cpu')) {
        all.push({ name: nameOf(name, check), operation, check });
      }
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
  }
  return all;
}

/** Of the small checks that differ only in their dtype, one is replayed. */
function toReplay(all: readonly Listed[]): Listed[] {
  const chosen = new Map<string, Listed>();
  for (const listed of all.filter(
    ({ operation, check }) => !operation.onHost && !check.unrecordable,
  )) {
    const [x] = tensorsOf(listed.check.args);
    const key = x && listed.name.replace(x.dtype, '');
    if (key && x.length <= MOST_REPLAYED && !chosen.has(key)) chosen.set(key, listed);
  }
  return [...chosen.values()];
}

function checkEach(device: Device, all: readonly Listed[], suffix: string): CheckStep[] {
  return all.map((listed) => ({
    name: listed.name + suffix,
    run: async () => judge(device, listed, await answerOn(device, listed.operation, listed.check)),
  }));
}

/** Graphs are recorded first and replayed last, so that all the other work runs in between. */
export async function* stepsFor(device: Device): AsyncGenerator<CheckStep> {
  const all = await checksFor(device);
  const replays = new Map<Listed, () => Promise<Answer>>();
  for (const listed of toReplay(all)) {
    const run = (): void =>
      void replays.set(listed, record(device, listed.operation, listed.check));
    yield { name: `${listed.name}, recording`, run };
  }
  yield* checkEach(device, all, '');
  for (const units of device.backend === 'cpu' ? [] : OTHER_GPU_SIZES) {
    const tuning = tuningOf(device);
    setTuning(device, BUILT_IN_TUNING);
    device.addon.setComputeUnits(device.index, units);
    yield* checkEach(
      device,
      all.filter(({ operation }) => !operation.onHost),
      `, as on ${units} CU`,
    );
    device.addon.setComputeUnits(device.index, 0);
    setTuning(device, tuning);
  }
  for (const [listed, replay] of replays) {
    yield {
      name: `${listed.name}, replayed`,
      run: async () => judge(device, listed, await replay()),
    };
  }
}
