// Jest runs this, in a realm of its own. It is copied, since the files of a run share one addon.
const { tableFromArrays } = require('apache-arrow');
const { argsortLarge, HipsortError, openDevice, topk } = require('hipsort');
const { argsortTable } = require('hipsort/arrow');

const host = Float32Array.of(1, 9, 4);

test("results have this realm's classes", async () => {
  const { values, indices } = topk(host, 2);
  expect(values).toBeInstanceOf(Float32Array);
  expect(indices).toStrictEqual(Int32Array.of(1, 2));
  const device = openDevice('cpu');
  expect(await device.upload(host).download()).toStrictEqual(host);
  expect(device.upload(host).shape).toStrictEqual([3]);
  expect(device.hostBuffer('float64', 1).data).toBeInstanceOf(Float64Array);
});

test('so have errors', () => {
  expect(() => topk(host, -1)).toThrow(RangeError);
  const x = openDevice('cpu').upload(host);
  x.dispose();
  expect(() => x.downloadSync()).toThrow(HipsortError);
});

test('functions that dispose of their own arrays work', async () => {
  expect(Array.from(await argsortLarge(host), Number)).toEqual([0, 2, 1]);
  expect([...(await argsortTable(tableFromArrays({ host }), ['host']))]).toEqual([0, 2, 1]);
});
