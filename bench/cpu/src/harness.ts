// What a plug-in knows of the harness. A file in peers/ exports `CALLS` and `version`, and is named in
// targets and in --peers as the file is.
export type { Calls, Contender, Setting } from '../../../build/suite/bench/plugins.js';
import type { Tensor } from '../../../build/suite/lib/verify/inputs.js';
import type { KeyOption, TableInput } from '../../../build/suite/lib/verify/reference/tables.js';

export type { KeyOption, TableInput, Tensor };

/** The dtypes that every peer has. */
export type Column = Float32Array | Float64Array | BigInt64Array;

/** Undefined unless `x` is one row of such a dtype, and the call has no options. */
export function plainColumn(x: Tensor, options: object): Column | undefined {
  const isPlain = x.rows === 1 && Object.keys(options).length === 0;
  return isPlain && ['float32', 'float64', 'int64'].includes(x.dtype)
    ? (x.data as Column)
    : undefined;
}
