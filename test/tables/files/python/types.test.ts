// Each program writes every type that it can, and must see the same in what comes out. The changes and the
// refusals here are those that docs/files.md lists.
import { readdirSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import { pythonIsMissing, scene } from './python.js';

const NO_VIEW = /apache-arrow can't read/;
const NO_UNION = /it has no unions/;
const NO_SUCH_INTERVAL = /Parquet's intervals have no sign/;
const wide = (message) => ({ Int128: message, UInt128: message });

/**
 * `unwritten` has what the program can't write or read back itself. `unread` is refused for both formats.
 * For the other format, `refused` is refused, `types` has what the program then sees, and `recoded` are the
 * columns whose values it shows in another way, since it doesn't know their type there.
 */
const CASES = [
  {
    writer: 'pyarrow',
    from: 'parquet',
    unwritten: [
      'interval',
      'negative interval',
      'sparse union',
      'dense union',
      'empty struct',
      'run ends',
    ],
    unread: { 'list view': NO_VIEW },
  },
  {
    writer: 'pyarrow',
    from: 'arrow',
    unread: { 'list view': NO_VIEW, 'run ends': NO_VIEW },
    refused: {
      'negative interval': NO_SUCH_INTERVAL,
      'ordered integers': /order of a dictionary only for strings/,
      'sparse union': NO_UNION,
      'dense union': NO_UNION,
      'empty struct': /no structs without fields/,
    },
    types: {
      'date64[ms]': 'date32[day]',
      'time32[s]': 'time32[ms]',
      'timestamp[s]': 'timestamp[ms]',
      'timestamp[s, tz=UTC]': 'timestamp[ms, tz=UTC]',
      'timestamp[s, tz=Europe/Paris]': 'timestamp[ms, tz=Europe/Paris]',
      'timestamp[s, tz=-03:30]': 'timestamp[ms, tz=-03:30]',
      interval: 'fixed_size_binary[12]',
      'list of seconds': 'list<timestamp[ms]>',
      'dictionary of large strings': 'dictionary<values=string, indices=int64, ordered=0>',
      'dictionary of integers': 'int64',
      'dictionary of booleans': 'bool',
      'dictionary of decimals': 'decimal128(9, 2)',
    },
    recoded: ['interval'],
  },
  { writer: 'pandas', from: 'parquet' },
  {
    writer: 'pandas',
    from: 'arrow',
    types: {
      'datetime64[s]': "dtype('<M8[ms]')",
      'datetime64[s, Europe/Paris]': 'datetime64[ms, Europe/Paris]',
      'category of booleans': "dtype('bool')",
      'category of integers': "dtype('int64')",
    },
  },
  { writer: 'Polars', from: 'parquet', refused: wide(/Arrow has no such type/) },
  { writer: 'Polars', from: 'arrow', unread: wide(/integers of 128 bits/) },
  {
    writer: 'DuckDB',
    from: 'parquet',
    types: {
      timestamp_ms: 'TIMESTAMP_MS',
      time_tz: 'TIME',
      variant: expect.stringMatching(/^STRUCT\(metadata BLOB/),
      geometry: 'BLOB',
    },
    recoded: ['time_tz', 'variant', 'geometry'],
  },
  {
    writer: 'DuckDB',
    from: 'arrow',
    unwritten: ['hugeint', 'variant'],
    refused: { interval: NO_SUCH_INTERVAL, union: NO_UNION },
    // It reads its own Parquet files in the same way.
    types: {
      bignum: 'BLOB',
      timestamp_s: 'TIMESTAMP',
      timestamp_ms: 'TIMESTAMP',
      time_ns: 'TIME',
      fixed_int_array: 'INTEGER[]',
      fixed_varchar_array: 'VARCHAR[]',
      fixed_nested_int_array: 'INTEGER[][]',
      fixed_nested_varchar_array: 'VARCHAR[][]',
      fixed_struct_array: 'STRUCT(a INTEGER, b VARCHAR)[]',
      struct_of_fixed_array: 'STRUCT(a INTEGER[], b VARCHAR[])',
      fixed_array_of_int_list: 'INTEGER[][]',
      list_of_fixed_int_array: 'INTEGER[][]',
      geometry: 'BLOB',
    },
    recoded: ['bignum', 'geometry'],
  },
];

describe.skipIf(pythonIsMissing)('every type comes through, or is refused', () => {
  test.for(CASES)('from $writer as $from', async (given) => {
    const {
      writer,
      from,
      unwritten = [],
      unread = {},
      refused = {},
      types = {},
      recoded = [],
    } = given;
    const apart = Object.entries({ ...unread, ...refused });
    const list = JSON.stringify;
    const {
      sort,
      ask,
      folder,
      answer: columns,
    } = await scene(
      `write_types('${writer}', '${from}', ${list(unwritten)}, ${list(apart.map(([name]) => name))})`,
    );
    expect(columns).toBeGreaterThan(30);
    const same = { columns: [], types: {}, values: [] };
    const differences = (files, out) => ask(`differences('${writer}', ${list(files)}, '${out}')`);

    for (const to of ['parquet', 'arrow']) {
      const out = `out.${to}`;
      const expected = to === from ? same : { columns: [], types, values: recoded };
      const sizes = { memoryBytes: 2 ** 20, ...(to === 'parquet' && { rowGroupRows: 25 }) };
      for (const [names, options] of [
        [['whole'], {}],
        [['part-0', 'part-1', 'part-2'], sizes],
      ]) {
        const files = names.map((name) => `${name}.${from}`);
        await sort('k', { files, out, ...options });
        expect(await differences(files, out)).toEqual(expected);
      }
    }

    const other = from === 'arrow' ? 'parquet' : 'arrow';
    for (const [i, [name, reason]] of apart.entries()) {
      const file = `apart-${i}.${from}`;
      for (const to of name in unread ? [from, other] : [other]) {
        await expect(sort('k', { files: file, out: `refused.${to}` })).rejects.toThrow(
          new RegExp(`'${name}' of .*${file}.*${reason.source}`),
        );
        expect(readdirSync(folder)).not.toContain(`refused.${to}`);
      }
      if (name in unread) continue;
      await sort('k', { files: file, out: `out.${from}` });
      expect(await differences([file], `out.${from}`)).toEqual(same);
    }
  });
});
