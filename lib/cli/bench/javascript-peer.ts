// Times plain JavaScript for one case. Each gets a new process: code that has seen other classes of
// array runs many times slower, which a user's own program would not.
import { fork } from 'node:child_process';
import { once } from 'node:events';

import { inPackage } from '../../runtime/package-path.js';
import { Tensor } from '../../verify/inputs.js';
import type { OperationSpec } from '../../verify/operation.js';
import { timeOnHost } from './host-timer.js';
import type { Case } from './report.js';
import { inTurn, turnsOf, type Trial } from './trial.js';

interface Assignment {
  peer: string;
  given: Case;
  x: Pick<Tensor, 'data' | 'shape' | 'dtype'>;
  runs: number;
}

/** The median microseconds. `program` is a module that calls `serveJavaScript`. */
export async function timeJavaScript(
  { settings, given, source }: Trial,
  peer = 'javascript',
  program = inPackage('dist/cli/bench/javascript-child.js'),
): Promise<number> {
  const child = fork(program, { serialization: 'advanced' });
  const { data, shape, dtype } = source;
  let us: number | undefined;
  child.on('message', (message: number) => (us = message));
  child.send({ peer, given, x: { data, shape, dtype }, runs: settings.runs } satisfies Assignment);
  await once(child, 'close');
  if (us === undefined) throw new Error(`the peer '${peer}' failed; --peers none leaves it out`);
  return us;
}

/** In the child: times the `reference` of the operation that `operationOf` gives. */
export async function serveJavaScript(
  operationOf: (given: Case, peer: string) => OperationSpec,
): Promise<void> {
  const [{ peer, given, x, runs }] = (await once(process, 'message')) as [Assignment];
  const operation = operationOf(given, peer);
  const turns = await turnsOf(given, operation, new Tensor(x.data, x.shape, x.dtype));
  const { medianUs } = await timeOnHost(
    inTurn(turns, (args) => operation.reference(...args)),
    runs,
  );
  process.send!(medianUs, () => process.exit());
}
