// Some runtimes replay a graph rightly at first, and wrongly once other work has run.
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import type { Graph } from '../../runtime/graph.js';
import { answerOf, listsOf } from '../../verify/answers.js';
import { mapInputs, PlacedCall } from '../../verify/calls.js';
import { fixedBits } from '../../verify/cases/fixed.js';
import { Tensor, type Answer } from '../../verify/inputs.js';
import type { Check, OperationSpec } from '../../verify/operation.js';
import { withAlgorithm } from '../addon-calls.js';

/** A sampler, unlike an array, is changed by each launch. */
function hasState({ args }: Check): boolean {
  let found = false;
  mapInputs(args, (input) => (found ||= !(input instanceof Tensor)));
  return found;
}

/** Records a check. The function that it returns launches the graph, and gives its answer. */
export function record(
  device: Device,
  operation: OperationSpec,
  check: Check,
): () => Promise<Answer> {
  const call = new PlacedCall(operation, check.args, { device, resident: true });
  let result: unknown;
  const graph: Graph = withAlgorithm(device, check.algorithm, () =>
    device.record(() => (result = call.run())),
  );
  if (!hasState(check)) graph.launch();
  return async () => {
    using _call = call;
    using _graph = graph;
    // A launch that did nothing must not pass on the first one's answer.
    for (const [, array] of listsOf(result) as [string, DeviceArray][]) {
      array.write(fixedBits(array.dtype, array.shape).data);
    }
    graph.launch();
    return await answerOf(operation, check.args, result);
  };
}
