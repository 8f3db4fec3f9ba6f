import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

import * as arrow from 'apache-arrow';
import { DictionaryBatch } from 'apache-arrow/fb/dictionary-batch';
import { Endianness } from 'apache-arrow/fb/endianness';
import { Footer } from 'apache-arrow/fb/footer';
import { Message } from 'apache-arrow/fb/message';
import { RecordBatch } from 'apache-arrow/fb/record-batch';
import { Schema } from 'apache-arrow/fb/schema';
import { Builder, ByteBuffer } from 'flatbuffers';
import { describe, expect, test } from 'vitest';

import manifest from '../../../package.json' with { type: 'json' };
import { writeOutput } from '../../../lib/tables/files/output.js';
import { CONVERTED } from '../../../lib/tables/files/parquet/types.js';
import { requestFrom } from '../../../lib/tables/files/request.js';
import { sortFiles } from '../../../lib/tables/index.js';
import { keysFrom } from '../../../lib/cli/sort/flags.js';
import {
  batchOf,
  newFolder,
  readBatches,
  rowsOfBatches,
  sortedRows,
  tripBatches,
  writeBatches,
} from '../../support/batches.js';
import { root, runCommand, runNode } from '../../support/child.js';
import { range } from '../../support/data.js';
import { loadNeighbour, neighboursAreMissing } from '../../support/neighbours.js';

const isWindows = process.platform === 'win32';
const trips = tripBatches([500, 0, 900, 1]);
const by = ['city', { column: 'delay', descending: true }];
const expected = sortedRows(trips, by);
const rowsInFile = (path) => rowsOfBatches(readBatches(path));

function setUp(batches = trips, format = 'file') {
  const folder = newFolder();
  const files = writeBatches(folder, batches, format);
  const made = () => readdirSync(folder).filter((name) => !name.startsWith('input'));
  return { folder, files, made, out: join(folder, 'out.arrow') };
}

const ENCODINGS = [
  ['arrow', 'none'],
  ['feather', 'lz4'],
  ['arrows', 'zstd'],
  ['parquet', 'snappy'],
  ['parquet', 'zstd'],
];

test.for(ENCODINGS)('%s with %s compression is written and read', async ([ending, compression]) => {
  const { folder, files, out, made } = setUp();
  const first = join(folder, `first.${ending}`);
  const options = { memoryBytes: 2 ** 17, spillDirectory: folder, device: 'cpu' };
  expect(await sortFiles(files, 'delay', { out: first, compression, ...options })).toEqual({
    rows: 1401,
    files: [first],
    devices: ['cpu'],
  });
  await sortFiles(first, [...by, 'row'], { out, ...options });
  expect(rowsInFile(out)).toEqual(expected);
  expect(made()).toEqual([`first.${ending}`, 'out.arrow']);

  await sortFiles(files, by, { out: first, compression, limit: 0 });
  await sortFiles(first, by, { out });
  const { numRows, schema } = arrow.tableFromIPC(readFileSync(out));
  expect([numRows, schema.names]).toEqual([0, trips[0].schema.names]);
});

describe.skipIf(neighboursAreMissing())('beside Polars', () => {
  test.for(ENCODINGS)(
    'it reads our %s with %s compression, and we read its',
    async ([ending, compression]) => {
      const polars = loadNeighbour('nodejs-polars');
      const { folder, files, out } = setUp();
      const [ours, theirs] = ['ours', 'theirs'].map((name) => join(folder, `${name}.${ending}`));
      const kind = { arrows: 'IPCStream', parquet: 'Parquet' }[ending] ?? 'IPC';
      await sortFiles(files, by, { out: ours, compression });
      const frame = polars[`read${kind}`](readFileSync(ours));
      expect(frame.toRecords()).toEqual(expected);
      const shuffled = frame.sort('row');
      shuffled[`write${kind}`](theirs, {
        compression: compression.replace('none', 'uncompressed'),
      });
      await sortFiles(theirs, by, { out, memoryBytes: 2 ** 17 });
      expect(rowsInFile(out)).toEqual(expected);
    },
  );
});

test.for([1, 40, 600, 5000])('a limit keeps the first %i rows', async (limit) => {
  const { files, out } = setUp();
  await sortFiles(files, by, { out, limit, memoryBytes: 2 ** 16 });
  expect(rowsInFile(out)).toEqual(expected.slice(0, limit));
});

test.for([3, 1401])('%i rows of Parquet, with keys that are not written', async (limit) => {
  const { folder, files, out } = setUp();
  const first = join(folder, 'first.parquet');
  await sortFiles(files, 'row', { out: first, rowGroupRows: 100 });
  await sortFiles(first, [1, { column: 2, descending: true }], {
    out,
    limit,
    columns: ['stops', 'row'],
  });
  expect(rowsInFile(out)).toEqual(
    expected.slice(0, limit).map(({ stops, row }) => ({ stops, row })),
  );
});

test('an abort ends a sort of Parquet at any moment', async () => {
  const { folder, files, out, made } = setUp();
  const first = join(folder, 'input.parquet');
  await sortFiles(files, by, { out: first, rowGroupRows: 50 });
  for (const ms of [0, 5, 40]) {
    const options = { out, format: 'parquet', rowGroupRows: 1, signal: AbortSignal.timeout(ms) };
    await expect(sortFiles(first, by, options)).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(made()).toEqual([]);
  }
});

test('streams that are joined must have one schema', async () => {
  const batches = [new arrow.Int32(), new arrow.Float32()].map((type) =>
    batchOf({ x: [[1], type] }),
  );
  const { files, out } = setUp(batches, 'stream');
  writeFileSync(files[0], Buffer.concat(files.map((path) => readFileSync(path))));
  await expect(sortFiles(files[0], 'x', { out })).rejects.toThrow(/different schemas/);
});

test('a folder stands for its files in numeric order, and streams may be joined', async () => {
  const { folder, files, out } = setUp(trips, 'stream');
  const parts = join(folder, 'parts');
  mkdirSync(parts);
  writeFileSync(join(parts, '_SUCCESS'), '');
  writeFileSync(
    join(parts, '9'),
    Buffer.concat(files.slice(0, 3).map((path) => readFileSync(path))),
  );
  linkSync(files[3], join(parts, '10'));
  await sortFiles(parts, 'late', { out });
  expect(rowsInFile(out)).toEqual(sortedRows(trips, ['late']));
});

test('files may differ in the width of their codes', async () => {
  const names = (count, Codes) =>
    batchOf({
      name: [range(count).map(String), new arrow.Dictionary(new arrow.Utf8(), new Codes())],
    });
  const batches = [names(5, arrow.Int8), names(300, arrow.Int16)];
  const { files, out } = setUp(batches);
  await sortFiles(files, 'name', { out });
  expect(rowsInFile(out)).toEqual(sortedRows(batches, ['name']));
});

test('an ordered dictionary keeps its order and its unused values in Parquet', async () => {
  const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8(), null, true);
  const { folder, files, out } = setUp([batchOf({ level: [['low', 'medium', 'high'], type] })]);
  const first = join(folder, 'out.pq');
  await sortFiles(files, { column: 'level', descending: true }, { out: first, limit: 2 });
  await sortFiles(first, 'level', { out });
  const levels = readBatches(out)[0].getChild('level');
  expect([[...levels], [...levels.data[0].dictionary], levels.type.isOrdered]).toEqual([
    ['medium', 'high'],
    ['low', 'medium', 'high'],
    true,
  ]);
});

test('a column that Parquet lacks is refused before the sort', async () => {
  const type = new arrow.SparseUnion([0], [new arrow.Field('n', new arrow.Int32())]);
  const children = [arrow.makeData({ type: new arrow.Int32(), data: [7] })];
  const either = arrow.makeData({ type, length: 1, typeIds: [0], children });
  const { folder, files } = setUp([new arrow.RecordBatch({ x: children[0], either })]);
  const seen = [];
  const onProgress = (progress) => seen.push(progress);
  await expect(sortFiles(files, 'x', { out: join(folder, 'out.pq'), onProgress })).rejects.toThrow(
    /'either' of .*input-0.arrow can't be written as Parquet: it has no unions/,
  );
  expect(seen).toEqual([]);
});

describe('a bad input is named, and nothing is written', () => {
  async function expectRefusal(bytesFrom, message, ending = 'arrow') {
    const { folder, files, out, made } = setUp();
    const bad = join(folder, `input-bad.${ending}`);
    await sortFiles(files, by, { out: bad });
    writeFileSync(bad, bytesFrom(readFileSync(bad)));
    const error = await sortFiles([files[0], bad], by, { out }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'ERR_BAD_FILE', message: expect.stringMatching(message) });
    expect(error.message).toContain(bad);
    expect(made()).toEqual([]);
  }

  test.for(['arrow', 'arrows', 'parquet'])('a truncated %s', async (ending) => {
    for (const end of [7, 3000, -8])
      await expectRefusal((bytes) => bytes.subarray(0, end), /truncated/, ending);
  });

  test.for(['arrow', 'arrows', 'parquet'])('%s with a hole in it', (ending) =>
    expectRefusal(
      (bytes) => Buffer.concat([bytes.subarray(0, 2000), bytes.subarray(-3000)]),
      /can't read/,
      ending,
    ),
  );

  test('a batch that claims more rows than its columns have', () =>
    expectRefusal(
      (bytes) => {
        const count = Buffer.from(BigInt64Array.of(1401n).buffer);
        bytes.writeInt32LE(9000, bytes.indexOf(count));
        return bytes;
      },
      /column 'row' has fewer values than rows/,
      'arrows',
    ));

  describe.for(['arrow', 'arrows'])('%s with a wrong length in its metadata', (ending) => {
    /** The first message with that header. A file's schema is read from its footer instead. */
    function headerIn(bytes, Header) {
      const over = (start) => new ByteBuffer(bytes.subarray(start));
      if (ending === 'arrow' && Header === Schema) {
        const start = bytes.length - 10 - bytes.readInt32LE(bytes.length - 10);
        return Footer.getRootAsFooter(over(start)).schema();
      }
      for (let at = bytes.indexOf('ffffffff', 'hex'); ;) {
        const message = Message.getRootAsMessage(over(at + 8));
        if (arrow.MessageHeader[message.headerType()] === Header.name)
          return message.header(new Header());
        at += 8 + bytes.readInt32LE(at + 4) + Number(message.bodyLength());
      }
    }
    const withLength = (length, field, tableIn) => (bytes) => {
      const { bb, bb_pos: table } = tableIn(bytes);
      bb.writeInt32(bb.__vector(table + bb.__offset(table, 4 + 2 * field)) - 4, length);
      return bytes;
    };
    const stops = (bytes) => headerIn(bytes, Schema).fields(5);
    const batch = (bytes) => headerIn(bytes, RecordBatch);
    const dictionary = (bytes) => headerIn(bytes, DictionaryBatch).data();

    test.for([
      ['a list of no type', withLength(0, 5, stops), /schema is damaged/],
      ["a field's children", withLength(2 ** 30, 5, stops), /metadata has no end/],
      ["a batch's nodes", withLength(2 ** 30, 1, batch), /metadata has no end/],
      ["a dictionary's buffers", withLength(2 ** 30, 2, dictionary), /metadata has no end/],
    ])('%s', ([, damage, message]) => expectRefusal(damage, message, ending));
  });

  test('a big-endian stream', () => {
    const builder = new Builder();
    Schema.startSchema(builder);
    Schema.addEndianness(builder, Endianness.Big);
    const schema = Schema.endSchema(builder);
    builder.finish(
      Message.createMessage(
        builder,
        arrow.MetadataVersion.V5,
        arrow.MessageHeader.Schema,
        schema,
        0n,
        0,
      ),
    );
    const message = builder.asUint8Array();
    const words = (...values) => Buffer.from(Int32Array.from(values).buffer);
    return expectRefusal(
      () => Buffer.concat([words(-1, message.length), message, words(-1, 0)]),
      /big-endian/,
    );
  });

  test('an empty file', () => expectRefusal(() => '', /is empty/));
  test('text', () => expectRefusal(() => 'row,city\n1,Oslo\n', /neither Arrow IPC nor Parquet/));
  test('another schema', () =>
    expectRefusal(
      () => arrow.tableToIPC(new arrow.Table(trips[0].selectAt([0, 1]))),
      /'delay' is missing in .*, but Float64 in .*input-0.arrow/,
    ));
});

describe('the output', () => {
  test.skipIf(isWindows).for([0o600, 0o666])(
    'keeps the mode %o of the file it replaces',
    async (mode) => {
      const { files, out } = setUp();
      writeFileSync(out, '');
      chmodSync(out, mode);
      await sortFiles(files, by, { out });
      expect(statSync(out).mode & 0o777).toBe(mode);
    },
  );

  test('is never standard output', () =>
    expect(sortFiles(setUp().files, by, { out: '-' })).rejects.toThrow(/not standard output/));

  test.for(['arrow', 'parquet'])('as %s is not published without all its rows', async (format) => {
    const { files, out, made } = setUp();
    const { plan, rows } = await requestFrom(files, by, { out, format }, undefined);
    const target = { path: out, plan, rows, memoryBytes: 2 ** 20 };
    await expect(writeOutput([trips[0].data], target)).rejects.toThrow(
      'it has 500 rows, and should have 1401',
    );
    expect(made()).toEqual([]);
  });

  test('is not published with another type than was planned', async () => {
    const { files, out, made } = setUp();
    const { plan } = await requestFrom(files, by, { out, format: 'parquet' }, undefined);
    plan.parquet.elements[1].converted = CONVERTED.indexOf('DATE');
    const target = { path: out, plan, rows: 500, memoryBytes: 2 ** 20 };
    await expect(writeOutput([trips[0].data], target)).rejects.toThrow(
      /'row' of type Date32.* 'row' of type Int32/,
    );
    expect(made()).toEqual([]);
  });

  test.skipIf(isWindows)('never replaces an input, under any name', async () => {
    const { folder, files } = setUp();
    const before = readFileSync(files[2]);
    symlinkSync(files[2], join(folder, 'soft.arrow'));
    linkSync(files[2], join(folder, 'hard.arrow'));
    for (const name of ['input-2.arrow', 'soft.arrow', 'hard.arrow'])
      await expect(sortFiles(files, by, { out: join(folder, name) })).rejects.toThrow(
        /it is the input .*input-2/,
      );
    expect(readFileSync(files[2])).toEqual(before);
  });

  test.for(['arrow', 'parquet'])(
    'as %s stays as it was when the sort is stopped while writing',
    async (format) => {
      const { folder, files, out, made } = setUp();
      writeFileSync(out, 'older');
      const stopper = new AbortController();
      const onProgress = ({ phase, done }) =>
        phase === 'write' && done > 700 && stopper.abort('enough');
      const options = {
        out,
        format,
        memoryBytes: 2 ** 17,
        spillDirectory: folder,
        onProgress,
        signal: stopper.signal,
      };
      await expect(sortFiles(files, by, options)).rejects.toBe('enough');
      expect([made(), readFileSync(out, 'utf8')]).toEqual([['out.arrow'], 'older']);
    },
  );

  test.skipIf(isWindows)('does not appear on a full disk', () => {
    const { folder, files, out, made } = setUp();
    const sort = [
      process.execPath,
      manifest.bin.hipsort,
      'sort',
      ...files,
      '--by',
      'row',
      '--out',
      out,
    ];
    const { status, stderr } = spawnSync('sh', ['-c', 'ulimit -f 8; exec "$@"', 'sh', ...sort], {
      cwd: root,
      encoding: 'utf8',
    });
    expect([status, made()]).toEqual([2, []]);
    expect(stderr).toContain(`no room left in the folder ${folder}`);
  });

  test.for([
    [{ out: 'out.csv' }, /doesn't say its format/],
    [{ out: 'missing/out.arrow' }, /its folder is missing/],
    [{ out: '.', format: 'arrow' }, /not a regular file/],
    [{ out: 'out.arrow', compression: 'snappy' }, /one of none, lz4, zstd/],
    [{ out: 'out.arrow', parts: 3 }, /parts needs redis/],
  ])('%j is refused', async ([options, message]) => {
    const { folder, files } = setUp();
    await expect(
      sortFiles(files, by, { ...options, out: join(folder, options.out) }),
    ).rejects.toThrow(message);
  });
});

describe('the command', () => {
  test('shows progress, and ends with rows, time and device', () => {
    const { files, out } = setUp();
    const flags = [
      '--by',
      'city,delay:desc',
      '--limit',
      '1000',
      '--memory',
      '128K',
      '--device',
      'cpu',
    ];
    const { status, stdout, stderr } = runCommand(['sort', ...files, ...flags, '--out', out]);
    expect(stderr).toMatch(/^Reading: 500 rows\n(.*\n)*Writing: [\d,]+ of 1,000 rows\n/);
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/^Wrote 1,000 rows to .*out.arrow in [\d.]+ s on cpu$/),
    ]);
    expect(rowsInFile(out)).toEqual(expected.slice(0, 1000));
  });

  test('reads keys', () => {
    expect(
      keysFrom(['a b:DESC:nulls-first,at/y:nan-first', String.raw`km\/h\, 0\:1:values`]),
    ).toEqual([
      { column: 'a b', descending: true, nulls: 'first' },
      { column: ['at', 'y'], nan: 'first' },
      { column: 'km/h, 0:1', dictionary: 'values' },
    ]);
    expect(() => keysFrom(['delay:down'])).toThrow(/'down' behind a colon/);
  });

  test.skipIf(isWindows)('says which package to install', () => {
    const { folder, files, made } = setUp();
    const copy = newFolder();
    const link = (path) => symlinkSync(join(root, path), join(copy, path));
    for (const path of ['dist', 'package.json'])
      cpSync(join(root, path), join(copy, path), { recursive: true });
    mkdirSync(join(copy, 'node_modules'));
    link('backends');
    link('node_modules/node-gyp-build');
    function expectAdvice(packages, ...flags) {
      const { status, stderr } = runNode(
        [manifest.bin.hipsort, 'sort', ...files, '--by', 'row', ...flags],
        {},
        copy,
      );
      expect([status, made()]).toEqual([2, []]);
      expect(stderr).toContain(`run \`npm install ${packages}\``);
    }
    const out = ['--out', join(folder, 'out.arrow')];
    expectAdvice('apache-arrow', ...out);
    for (const name of ['apache-arrow', 'hyparquet', 'hyparquet-writer'])
      link(`node_modules/${name}`);
    expectAdvice('parquet-wasm', ...out, '--format', 'parquet');
    expectAdvice('lz4-napi', ...out, '--compression', 'lz4');
  });
});
