const assert = require('node:assert/strict');

const { argsort } = require('hipsort');

assert.deepEqual([...argsort(Float32Array.of(1, 9, 4))], [0, 2, 1]);
