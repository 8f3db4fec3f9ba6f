const assert = require('node:assert/strict');

const { argsort, DeviceArray } = require('hipsort');

assert.deepEqual([...argsort(Float32Array.of(1, 9, 4))], [0, 2, 1]);

// With two copies of the package, each would refuse the other's arrays.
void import('hipsort').then((imported) => {
  assert.equal(imported.DeviceArray, DeviceArray);
  console.log(`passed on ${process.arch}`);
});
