import { fork } from 'node:child_process';
import { once } from 'node:events';

import { inPackage } from '../../runtime/package-path.js';
import type { Tensor } from '../../verify/cases/common/index.js';
import type { Case } from './report.js';
import type { Trial } from './trial.js';

export interface Request {
  /** The name of one of the job's scripts, or `javascript` for the operation's reference. */
  peer: string;
  given: Case;
  x: Pick<Tensor, 'data' | 'shape' | 'dtype'>;
  runs: number;
}

/** The median microseconds, from javascript-child.ts. */
export async function timeJavaScript({ run, given, source }: Trial, peer: string): Promise<number> {
  const child = fork(inPackage('dist/cli/bench/javascript-child.js'), {
    serialization: 'advanced',
  });
  const { data, shape, dtype } = source;
  let us: number | undefined;
  child.on('message', (message: number) => (us = message));
  child.send({ peer, given, x: { data, shape, dtype }, runs: run.runs } satisfies Request);
  await once(child, 'close');
  if (us === undefined) throw new Error(`the peer '${peer}' failed; --peers none leaves it out`);
  return us;
}
