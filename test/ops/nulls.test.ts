// Each operation on arrays with nulls and padding, and with a mask, against the model.
import { describe, expect, test } from 'vitest';

import * as hipsort from '../../lib/index.js';
import { answerOf, requireValues } from '../../lib/verify/answers.js';
import { disposeOf, PlacedCall } from '../../lib/verify/calls.js';
import { fixedMask, fixedNumbers, KEY_TYPES } from '../../lib/verify/cases/fixed.js';
import { VALID, NULL, PADDING, Tensor } from '../../lib/verify/inputs.js';
import { SUM_TOLERANCE } from '../../lib/verify/reference/reduce.js';
import { offsetsOf, patterned, randomWords } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { expectModel, mapResult, MODEL } from '../support/model-operations.js';

/** Each gives an element's state from its share of the way through the array, and a random word. */
const STATES = {
  'half null': (_, word) => (word & 256 ? NULL : VALID),
  'mostly padding': (share) => (share > 0.3 ? PADDING : VALID),
  'scattered nulls and padding': (_, word) => (word >>> 8) % 3,
  'all null': () => NULL,
};

const SEGMENTS = offsetsOf([0, 1, 2, 0, 17, 31, 64, 0, 700, 5, 1300, 3], 7);
const LAYOUTS = [
  [[1], {}],
  [[2200], {}],
  [[9, 64], {}],
  [[2, 7, 37], {}],
  [[2, 7, 37], { axis: -2 }],
  [[2200], { offsets: [...SEGMENTS] }],
];

/** Ties, zeros of both signs, NaNs and each type's worst values lie under nulls too. */
const edges = (dtype, shape, seed = 1) =>
  new Tensor(
    patterned(
      'edges',
      dtype,
      shape.reduce((a, b) => a * b),
      seed,
    ),
    shape,
    dtype,
  );

const small = (dtype, shape) => fixedNumbers(dtype, shape, 100, 0.25);

function withStates(x, stateOf, seed = 1) {
  const next = randomWords(seed);
  return x.with(new Uint8Array(x.length).map((_, i) => stateOf(i / x.length, next())));
}

/** The calls that take a mask. `layout` has the options that say what a row is. */
function* skipping(x, numbers, layout) {
  const { axis, offsets } = layout;
  for (const name of ['sum', 'mean']) yield [name, numbers, layout];
  yield ['argmax', x, layout];
  yield ['argmin', x, { ...layout, nan: 'last' }];
  yield ['topk', x, Math.min(5, x.width), { ...layout, largest: Boolean(offsets) }];
  if (axis) return;
  yield ['quantile', x, [0, 0.3, 1], { ...layout, nan: 'omit', method: 'lower' }];
  yield ['quantile', numbers, 0.5, layout];
  for (const ties of ['min', 'max', 'dense', 'ordinal'])
    yield ['rank', x, { ...layout, ties, descending: ties === 'max' }];
  if (offsets || x.shape.length > 1) return;
  for (const inverse of [false, true]) yield ['unique', x, { ...layout, inverse }];
}

function* otherCalls(x, numbers, other, layout) {
  const { axis, offsets } = layout;
  yield ['cumsum', numbers, { ...layout, exclusive: Boolean(offsets) }];
  for (const order of [{}, { descending: true }, { descending: true, nan: 'last' }]) {
    for (const name of ['argsort', 'sort']) yield [name, x, { ...layout, ...order }];
  }
  yield ['sortPairs', x, other, layout];
  yield ['sortPairs', x.with(), other, layout];
  if (offsets) return;
  const indices = fixedNumbers('int64', x.shape, x.shape.at(axis ?? -1)).with(other.states);
  yield ['gather', x, indices, layout];
  if (axis) return;
  yield ['validity', x, {}];
  yield ['cast', numbers, 'int16', {}];
  yield ['compare', x, '!=', 1, {}];
  yield ['compare', x, '<=', other, { or: fixedMask(x.rows, x.width) }];
  yield ['take', x, withStates(fixedNumbers('int32', [45], x.shape[0]), STATES['half null']), {}];
  const lengths = fixedNumbers('int32', [x.rows], x.width).with(other.states.slice(0, x.rows));
  yield ['topk', x, 3, { lengths, width: x.width - 1 }];
  const sorted = new Tensor(
    hipsort.sort(x.data, { shape: x.shape, dtype: x.dtype }),
    x.shape,
    x.dtype,
  );
  const side = x.rows === 1 ? 'right' : 'left';
  yield ['searchsorted', sorted.with(MODEL.sort(x).states), other, { side }];
  for (const keys of [[x], [x, other], [x, numbers], [other.with(), x]]) {
    const options = { descending: keys.length > 1 };
    yield ['lexsort', keys, options];
    if (x.shape.length === 1) yield ['groupBy', keys, options];
  }
}

const toleranceOf = (name) => (/sum|mean/.test(name) ? SUM_TOLERANCE : 0);

function expectCall(device, recorded, [name, ...args]) {
  using call = new PlacedCall({ call: hipsort[name] }, args, { device, resident: true });
  let result;
  using graph = recorded ? device.record(() => (result = call.run())) : undefined;
  if (recorded) graph.launch();
  else result = call.run();
  const [x] = args.flat();
  const what = `${name} of ${x.dtype} [${x.shape.join()}] with ${Object.keys(args.at(-1)).join()}`;
  expectModel(result, MODEL[name](...args), what, toleranceOf(name));
  disposeOf(result);
}

function maskFor({ shape, length, width }, { axis }) {
  const own = axis ? shape.at(axis) : width;
  // With an axis, one row's mask serves every row.
  return fixedMask(axis ? 1 : length / own, own);
}

describe.each(namedDevices)('on %s', (_, device) => {
  // Each dtype is queued with two kinds of state, and recorded with the other two.
  describe.each(Object.entries(STATES).map((entry, i) => [...entry, i]))(
    '%s',
    (_name, stateOf, turn) => {
      test.each(KEY_TYPES.map((dtype, i) => [dtype, (i + turn) % 2 === 1]))(
        '%s, recorded: %s',
        (dtype, recorded) => {
          for (const [shape, layout] of LAYOUTS) {
            const [x, numbers] = [edges, small].map((make) =>
              withStates(make(dtype, shape), stateOf),
            );
            const other = withStates(edges(dtype, shape, 2), stateOf, 2);
            const mask = recorded ? maskFor(x, layout) : undefined;
            for (const call of skipping(x, numbers, { ...layout, mask }))
              expectCall(device, recorded, call);
            for (const call of otherCalls(x, numbers, other, layout))
              expectCall(device, recorded, call);
          }
        },
      );
    },
  );

  // These have algorithms of their own, and several threads or blocks to a row.
  test.skipIf(tooLarge(300_000)).each(['int16', 'float32'])('long rows of %s', (dtype) => {
    for (const shape of dtype === 'int16' ? [[2, 66_001]] : [[280_001]]) {
      const x = withStates(fixedNumbers(dtype, shape, 30_000, 0.25), STATES['half null']);
      for (const name of ['sum', 'mean', 'argmin', 'cumsum', 'argsort', 'sort'])
        expectCall(device, false, [name, x, {}]);
      expectCall(device, false, ['quantile', x, [0, 0.5, 1], {}]);
      expectCall(device, false, ['topk', x, 300, { largest: false }]);
    }
    const empty = withStates(small(dtype, [66_001]), STATES['all null']);
    expectCall(device, false, ['quantile', empty, 0.5, {}]);
    const sorted = MODEL.sort(withStates(edges(dtype, [5000]), STATES['half null']));
    expectCall(device, false, ['searchsorted', sorted, edges(dtype, [17_000]), { side: 'right' }]);
  });
});

test.each(KEY_TYPES)('a mask on typed arrays of %s', async (dtype) => {
  for (const [shape, layout] of LAYOUTS) {
    const [x, numbers] = [edges(dtype, shape), small(dtype, shape)];
    for (const [name, ...args] of skipping(x, numbers, { ...layout, mask: maskFor(x, layout) })) {
      using call = new PlacedCall({ call: hipsort[name] }, args, { resident: false });
      const exact = mapResult(MODEL[name](...args), ({ values, states }) =>
        values.filter((_, i) => states?.[i] !== PADDING),
      );
      const half = args.map((arg) => (arg instanceof Tensor ? arg : undefined));
      requireValues(await answerOf({}, half, call.run()), exact, toleranceOf(name));
    }
  }
  expect(hipsort.validity(new Int8Array(70), { shape: [2, 35] })).toEqual(
    Uint32Array.of(2 ** 32 - 1, 7, 2 ** 32 - 1, 7),
  );
});
