// A program for any runtime. It takes a table's memory away at one turn of the event loop after
// another, and fills new memory with other values. It prints the outcomes that are neither the right
// rows nor a coded error, and the ways of losing memory that never hit a running job.
export const LOSES_BUFFERS = `
  import { makeData, makeVector, Table, Utf8 } from 'apache-arrow';
  import { openDevice, setThreads } from 'hipsort';
  import { sortTable, takeTable } from 'hipsort/arrow';

  const BYTES = 40 << 20;
  const collect = globalThis.Bun ? () => Bun.gc(true) : (globalThis.gc ?? (() => {}));
  const ways = {
    transferred() {
      const buffer = new ArrayBuffer(BYTES);
      return [buffer, () => (structuredClone(buffer, { transfer: [buffer] }), collect())];
    },
    shrunk() {
      const buffer = new ArrayBuffer(BYTES, { maxByteLength: BYTES });
      return [buffer, () => buffer.resize(0)];
    },
    disposed() {
      const host = openDevice().hostBuffer('uint8', BYTES);
      return [host.data.buffer, () => (host.dispose(), openDevice().hostBuffer('uint8', BYTES).data.fill(2))];
    },
  };
  const rows = BYTES / 64;
  const valueOffsets = new Int32Array(rows + 1).map((_, i) => 64 * i);
  const order = new Int32Array(rows).map((_, i) => (i * 7919) % rows);
  const ones = Buffer.alloc(BYTES, 1);
  const calls = [(table) => takeTable(table, order), (table) => sortTable(table, 'x', { device: 'cpu' })];

  setThreads(1);
  const problems = [];
  for (const [way, make] of Object.entries(ways)) {
    let wasRunning = false;
    for (const [i, turns] of [0, 1, 2, 3, Infinity].entries()) {
      const [buffer, lose] = make();
      const data = new Uint8Array(buffer).fill(1);
      const x = makeVector(makeData({ type: new Utf8(), valueOffsets, data }));
      let outcome;
      const settled = calls[i % 2](new Table({ x })).then(
        (table) => (outcome = ones.equals(table.getChild('x').data[0].values) ? 'right' : 'wrong'),
        (error) => (outcome = turns < Infinity && error.code === 'ERR_INVALID_ARG_VALUE' ? 'refused' : String(error)),
      );
      for (let turn = 0; turn < turns && !outcome; turn++) await new Promise((go) => setTimeout(go, 2));
      wasRunning ||= turns > 0 && !outcome;
      lose();
      await settled;
      if (outcome !== 'right' && outcome !== 'refused') problems.push(way + ' ' + turns + ': ' + outcome);
    }
    if (!wasRunning) problems.push(way + ': too late');
  }
  console.log(JSON.stringify(problems));`;
