// The operations on `Tensor`s: values from the references, and states from the table of elements
// that don't count in docs/pipelines.md. They take the same arguments as the real ones.
import { expect } from 'vitest';

import { DeviceArray, validity } from '../../lib/index.js';
import { isClose } from '../../lib/verify/answers.js';
import { VALID, NULL, PADDING, Tensor } from '../../lib/verify/inputs.js';
import * as columns from '../../lib/verify/reference/columns.js';
import {
  byElement,
  flatOrder,
  masked,
  numbersIn,
  pick,
  positions,
  segmentsOf,
  zerosLike,
} from '../../lib/verify/reference/order.js';
import { referenceQuantile } from '../../lib/verify/reference/quantile.js';
import * as sums from '../../lib/verify/reference/reduce.js';
import * as runs from '../../lib/verify/reference/runs.js';
import { referenceSearchsorted } from '../../lib/verify/reference/searchsorted.js';
import * as sorts from '../../lib/verify/reference/sort.js';
import { referenceTopk } from '../../lib/verify/reference/topk.js';

function tensor(list, shape, stateAt = () => VALID) {
  const data = Array.isArray(list) ? Float64Array.from(list) : list;
  return new Tensor(data, shape).with(new Uint8Array(data.length).map((_, i) => stateAt(i)));
}

const paddingOnly = (state) => (state === PADDING ? PADDING : VALID);

/** Swaps the last two axes. */
function swapped(x) {
  const [rows, width] = x.shape.slice(-2);
  const size = rows * width;
  const order = positions(x.length).map(
    (i) => i - (i % size) + (i % rows) * width + Math.floor((i % size) / rows),
  );
  const shape = [...x.shape.slice(0, -2), width, rows];
  return new Tensor(pick(x.data, order), shape, x.dtype, x.states && pick(x.states, order));
}

export function mapResult(result, change) {
  if (result instanceof Tensor) return change(result);
  return Object.fromEntries(Object.entries(result).map(([name, own]) => [name, change(own)]));
}

/** Adds `axis: -2` to an operation. */
function withAxis(operation, keepsAxis = true) {
  return (...args) => {
    const { axis, ...options } = args.length === operation.length ? {} : args.pop();
    if (axis === undefined) return operation(...args, options);
    const moved = args.map((arg) => (arg instanceof Tensor ? swapped(arg) : arg));
    const result = operation(...moved, options);
    return keepsAxis ? mapResult(result, swapped) : result;
  };
}

/** A result with as many entries for each row or segment. */
function perSegment(list, x, { offsets, lengths }, ...lastAxis) {
  const states = segmentsOf(x, { offsets }).map(({ start, end }, i) => {
    if (offsets) return offsets.stateAt?.(i + 1) ?? VALID;
    const isPadding = x.shape.length > 1 && x.states?.subarray(start, end).every(paddingOnly);
    return isPadding && start < end ? PADDING : (lengths?.stateAt?.(i) ?? VALID);
  });
  const shape = [...(offsets ? [states.length] : x.shape.slice(0, -1)), ...lastAxis];
  return tensor(list, shape, (i) => states[Math.floor(i / (lastAxis[0] ?? 1))]);
}

const reduction = (reference) =>
  withAxis((x, options = {}) => perSegment(reference(x, options), x, options), false);

const orderOf = (x, options) => flatOrder(x, options, byElement(x, options));

/** A list of a result with a count, with `size` entries. */
function padded(list, size, filler) {
  const data = zerosLike(Array.isArray(list) ? new Int32Array() : list, size);
  if (filler) data.fill(filler);
  data.set(list);
  return tensor(data, [size], (i) => (i < list.length ? VALID : PADDING));
}

const countOf = (count) => tensor([count], [1]);

/** The state of what an index fetches from the elements that start at `start`. */
function fetched(x, indices, i, positionOf) {
  const index = Number(indices.values[i]);
  return indices.stateAt(i) || (index === -1 ? VALID : x.stateAt(positionOf(index)));
}

export const MODEL = {
  sum: reduction(sums.referenceSum),
  mean: reduction(sums.referenceMean),
  argmax: reduction((x, options) => sums.referenceArgmax(true, x, options)),
  argmin: reduction((x, options) => sums.referenceArgmax(false, x, options)),

  quantile: (x, q, options = {}) =>
    perSegment(referenceQuantile(x, q, options), x, options, ...(q.length ? [q.length] : [])),

  topk: withAxis((x, k, options = {}) => {
    const { values, indices } = referenceTopk(x, k, options);
    return {
      values: perSegment(values, x, options, k),
      indices: perSegment(indices, x, options, k),
    };
  }),

  cumsum: withAxis((x, options = {}) =>
    tensor(sums.referenceCumsum(x, options), x.shape, (i) => paddingOnly(x.stateAt(i))),
  ),

  compare: (x, op, value, options = {}) =>
    tensor(columns.referenceCompare(x, op, value, options), [
      ...x.shape.slice(0, -1),
      Math.ceil(x.width / 32),
    ]),

  validity: (x) =>
    tensor(columns.referenceValidity(x), [...x.shape.slice(0, -1), Math.ceil(x.width / 32)]),

  argsort: withAxis((x, options = {}) => {
    const order = orderOf(x, options);
    return tensor(sorts.referenceArgsort(x, options), x.shape, (i) =>
      paddingOnly(x.stateAt(order[i])),
    );
  }),

  sort: withAxis((x, options = {}) => {
    const states =
      x.states && sorts.referenceSort(new Tensor(x.states, x.shape), { offsets: options.offsets });
    return tensor(sorts.referenceSort(x, options), x.shape).with(states);
  }),

  sortPairs: withAxis((x, payload, options = {}) => {
    const [order, { keys, values }] = [
      orderOf(x, options),
      sorts.referenceSortPairs(x, payload, options),
    ];
    return {
      keys: tensor(keys, x.shape, (i) => x.stateAt(order[i])),
      values: tensor(
        values,
        x.shape,
        (i) => paddingOnly(x.stateAt(order[i])) || payload.stateAt(order[i]),
      ),
    };
  }),

  lexsort(keys, options = {}) {
    const order = flatOrder(keys[0], {}, sorts.byColumns(keys, options));
    return tensor(sorts.referenceLexsort(keys, options), keys[0].shape, (i) =>
      Math.max(...keys.map((x) => paddingOnly(x.stateAt(order[i])))),
    );
  },

  groupBy(keys, options = {}) {
    const { order, offsets, first, counts, count } = runs.referenceGroupBy(keys, options);
    const { size = order.length } = options;
    return {
      order: tensor(order, keys[0].shape, (i) => (i < offsets[count] ? VALID : PADDING)),
      offsets: padded(offsets, size + 1, offsets[count]),
      first: padded(first, size, -1),
      counts: padded(counts, size),
      count: countOf(count),
    };
  },

  unique(x, options = {}) {
    const { values, counts, inverse, count } = runs.referenceUnique(x, options);
    return {
      values: padded(values, x.length),
      counts: padded(counts, x.length),
      ...(inverse && { inverse: tensor(inverse, x.shape).with(masked(x, options).states) }),
      count: countOf(count),
    };
  },

  nonzero(mask, { size = 32 * mask.length } = {}) {
    const { indices, count } = columns.referenceNonzero(mask);
    return { indices: padded(indices, size, -1), count: countOf(count) };
  },

  rank: (x, options = {}) =>
    tensor(runs.referenceRank(x, options), x.shape).with(masked(x, options).states),

  searchsorted: (sorted, values, options = {}) =>
    tensor(referenceSearchsorted(sorted, values, options), values.shape).with(values.states),

  gather: withAxis((x, indices, _options = {}) => {
    const narrow = new Tensor(Int32Array.from(numbersIn(indices)), indices.shape);
    const startOf = (i) => (x.rows === 1 ? 0 : Math.floor(i / indices.width) * x.width);
    return tensor(columns.referenceGather(x, narrow), indices.shape, (i) =>
      fetched(x, indices, i, (index) => startOf(i) + index),
    );
  }),

  take(x, rows) {
    const size = x.length / x.shape[0];
    return tensor(columns.referenceTake(x, rows), [...rows.shape, ...x.shape.slice(1)], (i) =>
      fetched(x, rows, Math.floor(i / size), (index) => index * size + (i % size)),
    );
  },

  cast: (x, dtype) => tensor(columns.referenceCast(x, dtype), x.shape).with(x.states),
};

/** Only groups tell nulls from padding in public, so this asks the addon for the second mask. */
export function statesOf(array) {
  using flat = array.reshape([array.length]);
  using counts = validity(flat);
  const masks = Object.entries(array.device.addon.validityMasks(array.nativeId));
  const { present } = Object.fromEntries(
    masks.map(([name, id]) => {
      using mask = DeviceArray.adopt(array.device, id);
      return [name, mask.downloadSync()];
    }),
  );
  const words = counts.downloadSync();
  const isSet = (mask, i) => !mask || (mask[i >>> 5] >>> (i & 31)) & 1;
  return new Uint8Array(array.length).map((_, i) =>
    isSet(words, i) ? VALID : isSet(present, i) ? NULL : PADDING,
  );
}

/** Holds a `DeviceArray`, or each of a result's, against the model's shape, values and states. */
export function expectModel(real, model, what = 'the result', tolerance = 0) {
  if (!(model instanceof Tensor)) {
    expect(Object.keys(real).toSorted()).toEqual(Object.keys(model).toSorted());
    for (const name in model) expectModel(real[name], model[name], `${name} of ${what}`);
    return;
  }
  expect(real.shape, `the shape of ${what}`).toEqual(model.shape);
  const { values } = new Tensor(real.downloadSync(), real.shape, real.dtype);
  const states = statesOf(real);
  const at = states.findIndex(
    (state, i) => state !== model.stateAt(i) || !isClose(values[i], model.values[i], tolerance),
  );
  if (at === -1) return;
  expect.fail(
    `${what} has ${values[at]} in state ${states[at]} at ${at} of ${real.length}, ` +
      `not ${model.values[at]} in state ${model.stateAt(at)}`,
  );
}
