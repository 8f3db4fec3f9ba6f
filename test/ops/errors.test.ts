import { describe, expect, test } from 'vitest';

import {
  argsort,
  gather,
  HipsortError,
  openDevice,
  setThreads,
  sort,
  sortPairs,
  topk,
} from '../../lib/index.js';
import { expectCode } from '../support/check.js';
import { gpus, namedDevices } from '../support/devices.js';

const TYPE = 'ERR_INVALID_ARG_TYPE';
const VALUE = 'ERR_INVALID_ARG_VALUE';
const RANGE = 'ERR_OUT_OF_RANGE';

function expectRefusals(refusals) {
  const named = refusals.map((refusal) => [
    String(refusal[0]).replace(/\(0,\w+\.(\w+)\)/g, '$1'),
    ...refusal,
  ]);
  test.for(named)('%s', ([, call, code, message]) => expectCode(call, code, message));
}

describe('typed arrays', () => {
  const x = new Float32Array(6);
  const indices = new Int32Array(6);
  expectRefusals([
    [() => topk([1, 2], 1), TYPE, /x must be a typed array.*\[ 1, 2 \]/],
    [() => sort(7), TYPE, /x must be a typed array/],
    [() => sort(new DataView(x.buffer)), TYPE, /x must be a typed array/],
    [() => topk(x), TYPE, /k must be a number, but got undefined/],
    [() => topk(x, '2'), TYPE, /k must be a number, but got '2'/],
    [() => topk(x, 2n), TYPE, /2n/],
    [() => topk(x, 7), RANGE, /k must be an integer from 0 to 6.*got 7/],
    [() => topk(x, -1), RANGE, /got -1/],
    [() => topk(x, 1.5), RANGE, /got 1.5/],
    [() => topk(x, NaN), RANGE, /got NaN/],
    [() => topk(x, 1, { width: 7 }), RANGE, /width.*0 to 6/],
    [() => topk(x, 3, { width: 2 }), RANGE, /k.*0 to 2/],
    [() => topk(x, 1, { lragest: true }), VALUE, /'lragest'.*largest/],
    [() => topk(x, 1, { largest: 0 }), TYPE, /largest must be true or false/],
    [() => topk(x, 1, { out: x }), TYPE, /out.values/],
    [() => topk(x, 1, 'largest'), TYPE, /options must be an object/],
    [() => sort(x, { nan: 'first' }), VALUE, /nan must be 'greatest' or 'last', but got 'first'/],
    [() => sort(x, { shape: [4, 2] }), VALUE, /\[4, 2\] holds 8 elements, but x has 6/],
    [() => sort(x, { shape: [-2, -3] }), VALUE, /shape\[0\].*-2/],
    [() => sort(x, { shape: [1.5, 4] }), VALUE, /shape\[0\].*1.5/],
    [() => sort(x, { shape: 6 }), TYPE, /shape must be an array/],
    [() => sort(x, { shape: [2 ** 40, 2 ** 40] }), RANGE, /shape/],
    [() => sort(x.subarray(5), { shape: [] }), VALUE, /needs an axis/],
    [() => sort(x, { dtype: 'float' }), VALUE, /dtype must be one of.*'float'/],
    [() => sort(x, { dtype: 'float16' }), TYPE, /uint16 for dtype float16/],
    [() => sort(x, { out: new Float64Array(6) }), TYPE, /out.*float32/],
    [() => sort(x, { out: new Float32Array(5) }), VALUE, /out must have 6 elements/],
    [() => sort(x.subarray(1), { out: x.subarray(0, 5) }), VALUE, /out overlaps x/],
    [() => sort(x, { stream: openDevice('cpu').createStream() }), VALUE, /stream/],
    [() => argsort(indices, { out: indices }), VALUE, /overlaps/],
    [() => sortPairs(x, new Int8Array(5)), VALUE, /values must have 6/],
    [() => sortPairs(x, indices, { out: { keys: x, values: indices } }), VALUE, /overlaps/],
    [() => gather(x, x), TYPE, /indices must be int32/],
    [() => gather(x, indices.subarray(1), { shape: [2, 3] }), VALUE, /each of the 2 rows/],
    [() => setThreads(0), RANGE, /1 to/],
    [() => openDevice('rocm'), VALUE, /'hip'.*'rocm'/],
    [() => openDevice(0), TYPE, /id must be a string/],
  ]);
});

describe.each(namedDevices)('arrays on %s', (_, device) => {
  const x = device.alloc('float32', [2, 3]);
  const gone = device.alloc('float32', [2, 3]);
  const goneStream = device.createStream();
  gone.dispose();
  goneStream.dispose();

  expectRefusals([
    [() => device.alloc('double', [1]), VALUE, /dtype/],
    [() => device.alloc('int8'), TYPE, /shape/],
    [() => device.upload([1]), TYPE, /typed must be a typed array/],
    [() => device.upload(new Int8Array(1), { size: 1 }), VALUE, /'size'/],
    [() => device.hostBuffer('int8', -1), RANGE, /length/],
    [() => device.setMemoryLimit(NaN), RANGE, /bytes/],
    [() => device.time(() => {}, { runs: 0 }), RANGE, /runs/],
    [() => x.write(new Float32Array(2), 5), RANGE, /only 1 fit/],
    [() => x.write(new Float64Array(1)), TYPE, /float32/],
    [() => x.downloadSync(new Float32Array(7)), VALUE, /into must have 6/],
    [() => x.reshape([7]), VALUE, /holds 7/],
    [() => x.slice(0, 3), RANGE, /end.*0 to 2/],
    [() => x.slice(2, 1), RANGE, /start/],
    [() => x.to('cpu'), TYPE, /device/],
    [() => topk(x, 4), RANGE, /0 to 3/],
    [() => sort(x, { shape: [6] }), VALUE, /reshape/],
    [() => sort(x, { out: device.alloc('float32', [6]) }), VALUE, /\[2, 3\]/],
    [() => argsort(x, { out: x }), TYPE, /int32/],
    [() => sort(x, { out: new Float32Array(6) }), VALUE, /out is a typed array/],
    [
      () => gather(new Float32Array(1), device.alloc('int32', [1])),
      VALUE,
      /indices is a DeviceArray/,
    ],
    [() => gather(x, device.alloc('int32', [3, 1])), VALUE, /row by row/],
    [() => sort(x, { stream: 0 }), TYPE, /stream/],
    [() => sort(device.alloc('int8', [0, 2 ** 31])), RANGE, /2147483647/],
    [() => sort(gone), 'ERR_DISPOSED', /x was used after dispose/],
    [() => sort(x, { out: gone }), 'ERR_DISPOSED', /out/],
    [() => sort(x, { stream: goneStream }), 'ERR_DISPOSED', /stream/],
    [() => gone.downloadSync(), 'ERR_DISPOSED'],
    [() => gone.write(new Float32Array(1)), 'ERR_DISPOSED'],
    [() => gone.slice(0, 1), 'ERR_DISPOSED'],
    [() => gone.reshape([6]), 'ERR_DISPOSED'],
    [() => gone.to(device), 'ERR_DISPOSED'],
  ]);

  test('calls that return promises reject', async () => {
    await expect(gone.download()).rejects.toBeInstanceOf(HipsortError);
    await expect(goneStream.synchronize()).rejects.toMatchObject({ code: 'ERR_DISPOSED' });
    await expect(device.uploadAsync('text')).rejects.toMatchObject({ code: TYPE });
    await expect(device.synchronize({ signal: 1 })).rejects.toMatchObject({ code: TYPE });
  });
});

test.skipIf(gpus.length === 0)('two devices in one call are refused', () => {
  const cpu = openDevice('cpu');
  const x = gpus[0].alloc('int32', [1]);
  expectCode(() => gather(x, cpu.alloc('int32', [1])), VALUE, /on cpu, but x is/);
  expectCode(() => sort(x, { stream: cpu.createStream() }), VALUE, /stream is on cpu/);
});
