import { isHostArray } from '../dtype.js';

/** Loads what a call on `x` needs, which would slow down importing the package. */
export async function machineryFor(x: unknown): Promise<typeof import('./machinery.js')> {
  const lengthOfInput = (): number => (isHostArray(x) ? x.length : 0);
  const length = lengthOfInput();
  const machinery = await import('./machinery.js');
  if (lengthOfInput() < length) throw machinery.detached();
  return machinery;
}
