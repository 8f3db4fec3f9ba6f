// Times plain JavaScript for one case. Each gets a new process: code that has seen other classes of
// array runs many times slower, which a user's own program would not.
import { once } from 'node:events';

import {
  nameOfPeer,
  Tensor,
  type Arguments,
  type Script,
} from '../../verify/cases/common/index.js';
import { timeOnHost } from './host-timer.js';
import type { Request } from './javascript-peer.js';
import { operationOf, peersNamedBy, standardJobOf } from '../../../bench/suite.js';
import { inTurn, turnsOf } from './trial.js';

const [{ peer, given, x, runs }] = (await once(process, 'message')) as [Request];
const job = standardJobOf(given);
const script = peersNamedBy(job).find(
  (named) => typeof named !== 'string' && nameOfPeer(named) === peer,
) as Script | undefined;
const operation = operationOf(given);
const work = (args: Arguments): unknown =>
  script ? script.run(...(args as never[])) : operation.reference(...args);
const turns = await turnsOf(given, job, new Tensor(x.data, x.shape, x.dtype));
const { medianUs } = await timeOnHost(inTurn(turns, work), runs);
process.send!(medianUs, () => process.exit());
