// A tracer that starts here sees no import of the package.
if (require('hipsort').topk(Int8Array.of(1, 9, 4), 1).values[0] === 9)
  console.log(`passed on ${process.arch}`);
