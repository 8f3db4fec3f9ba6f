// Runs the table's checks. Each is held against plain JavaScript, and a GPU's also against the CPU.
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { withAlgorithm } from '../addon-calls.js';
import { answerOf, requireRight, wrongAnswer, type Answer } from '../operations/common/answers.js';
import { PlacedCall, tensorsOf } from '../operations/common/calls.js';
import {
  Unavailable,
  type Check,
  type Operation,
  type Tensor,
} from '../operations/common/index.js';
import { OPERATIONS } from '../operations/common/table.js';

export interface Step {
  name: string;
  /** Rejects if the answer is wrong. */
  run: () => Promise<void>;
}

function nameOf(operation: string, { args, algorithm, variant }: Check): string {
  const [x] = tensorsOf(args);
  const call = x ? `${operation} of ${x.shape.join(' × ')} ${x.dtype}` : operation;
  return [algorithm, call, variant].filter(Boolean).join(', ');
}

async function answerOn(device: Device, operation: Operation, check: Check): Promise<Answer> {
  using call = new PlacedCall(operation, check.args, { device, resident: true });
  const algorithm = device.backend === 'cpu' ? undefined : check.algorithm;
  return await answerOf(
    operation,
    check.args,
    withAlgorithm(device, algorithm, () => call.run()),
  );
}

function bytesOf({ data }: Tensor): Buffer {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

/** This sees what JavaScript can't: the bits of a NaN, and the token that a seed gives. */
function requireCpuBits(answer: Answer, onCpu: Answer, { tolerance }: Operation): void {
  for (const [path, expected] of Object.entries(onCpu)) {
    const mayRound = tolerance !== undefined && expected.dtype.includes('float');
    if (!mayRound && !bytesOf(answer[path]!).equals(bytesOf(expected))) {
      throw wrongAnswer(`${path} differs from the CPU's`);
    }
  }
}

async function runCheck(device: Device, operation: Operation, check: Check): Promise<void> {
  const answer = await answerOn(device, operation, check);
  await requireRight(operation, check.args, answer);
  if (device.backend === 'cpu' || check.dependsOnDevice) return;
  requireCpuBits(answer, await answerOn(openDevice('cpu'), operation, check), operation);
}

export async function* stepsFor(device: Device): AsyncGenerator<Step> {
  for (const [name, operation] of OPERATIONS) {
    try {
      for await (const check of operation.checks(device.backend !== 'cpu')) {
        yield { name: nameOf(name, check), run: () => runCheck(device, operation, check) };
      }
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
  }
}
