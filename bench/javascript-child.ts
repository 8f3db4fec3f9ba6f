// Times a job's reference, or one of the scripts that it names, in a process of its own.
import { serveJavaScript } from '../lib/cli/bench/javascript-peer.js';
import { operationOf, peersNamedBy, type Script } from './job.js';
import { standardJobOf } from './suite.js';

await serveJavaScript((given, peer) => {
  const job = standardJobOf(given);
  const script = peersNamedBy(job).find(
    (named): named is Script => typeof named !== 'string' && named.name === peer,
  );
  const operation = operationOf(given, job);
  return script
    ? { ...operation, reference: (...args) => script.run(...(args as never[])) }
    : operation;
});
