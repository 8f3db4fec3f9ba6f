// Brings a result to the host, and compares it with the expected one.
import { isHostArray } from '../common/dtype.js';
import { DeviceArray } from '../runtime/array.js';
import { disposeOf } from './calls.js';
import { Tensor, type Answer } from './inputs.js';
import type { Arguments, OperationSpec } from './operation.js';
import { isHalf, type TensorData } from './patterns.js';

type List = ArrayLike<unknown>;

/** The lists in a result, by their paths. A number is a list of one. */
export function listsOf(result: unknown, path?: string): [string, List | DeviceArray][] {
  if (typeof result === 'number') return [[path ?? 'result', Float64Array.of(result)]];
  if (result instanceof DeviceArray || isHostArray(result) || Array.isArray(result)) {
    return [[path ?? 'result', result]];
  }
  return Object.entries(result ?? {}).flatMap(([key, member]) =>
    listsOf(member, path === undefined ? key : `${path}.${key}`),
  );
}

/** A table's cells are compared as numbers too: a string by a hash of it, and null as NaN. */
function numberOf(cell: unknown): number {
  if (typeof cell !== 'string') return Number(cell ?? NaN);
  let hash = 0;
  for (let i = 0; i < cell.length; i++) hash = Math.imul(hash, 65_599) + cell.charCodeAt(i);
  return hash;
}

/** Downloads a result, cut to its count if it has one, and disposes of it. */
export async function answerOf(
  operation: OperationSpec,
  args: Arguments,
  pending: unknown,
): Promise<Answer> {
  const whole = (await pending) as { fit?: () => Promise<unknown> };
  const result = (await whole.fit?.()) ?? whole;
  // A typed array's half type is the last that the call names.
  const half = args.map((arg) => (arg instanceof Tensor ? arg.dtype : arg)).findLast(isHalf);
  const tensorOf = (list: List | DeviceArray): Tensor => {
    if (list instanceof DeviceArray) return new Tensor(list.downloadSync(), list.shape, list.dtype);
    if (!isHostArray(list))
      return new Tensor(new Float64Array(list.length).map((_, i) => numberOf(list[i])));
    return new Tensor(list, undefined, list instanceof Uint16Array ? half : undefined);
  };
  try {
    const plain = (await operation.read?.(result as never)) ?? result;
    return Object.fromEntries(listsOf(plain).map(([path, list]) => [path, tensorOf(list)]));
  } finally {
    disposeOf(result);
  }
}

export function wrongAnswer(what: string): Error {
  return new Error(`wrong answer: ${what}`);
}

export function isClose(found: unknown, wanted: unknown, tolerance: number): boolean {
  if (Object.is(found, wanted)) return true;
  const [a, b] = [numberOf(found), numberOf(wanted)];
  if (typeof found !== typeof wanted) return Object.is(a, b);
  const slack = tolerance * Math.max(1, Math.abs(b));
  return slack > 0 && slack < Infinity && Math.abs(a - b) <= slack;
}

const BLOCK = 4096;

/** A fast path: comparing bytes is far quicker than the megamorphic loop over `isClose`. */
function isSameBlock(found: TensorData, wanted: List, start: number): boolean {
  const bytesOf = ({ buffer, byteOffset, byteLength }: TensorData): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  const blockOf = (list: TensorData): Buffer => bytesOf(list.subarray(start, start + BLOCK));
  return (
    found.constructor === wanted.constructor && blockOf(found).equals(blockOf(wanted as TensorData))
  );
}

/** Each list that `expected` has must be in the answer. Only floats get the tolerance. */
export function requireValues(answer: Answer, expected: unknown, tolerance = 0): void {
  const lists = listsOf(expected) as [string, List][];
  if (lists.length === 0) throw new Error('the reference gave nothing to compare with');
  for (const [path, wanted] of lists) {
    if (answer[path]?.length !== wanted.length) {
      throw wrongAnswer(`${path} has ${answer[path]?.length ?? 0} elements, not ${wanted.length}`);
    }
    const { values, dtype } = answer[path];
    const slack = dtype.includes('float') ? tolerance : 0;
    for (let start = 0; start < values.length; start += BLOCK) {
      if (isSameBlock(values, wanted, start)) continue;
      for (let i = start; i < Math.min(start + BLOCK, values.length); i++) {
        if (!isClose(values[i], wanted[i], slack)) {
          throw wrongAnswer(`${path}[${i}] is ${values[i]}, not ${String(wanted[i])}`);
        }
      }
    }
  }
}

export async function requireRight(
  operation: OperationSpec,
  args: Arguments,
  answer: Answer,
): Promise<void> {
  if (operation.verify) operation.verify(answer, ...args);
  else requireValues(answer, await operation.reference(...args), operation.tolerance);
}
