// Tables as Polars writes them, with DuckDB's order as the reference.
import { join } from 'node:path';

import { IntervalMonthDayNano, makeData, makeVector, Table, tableFromIPC } from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, sortTable, topkTable } from '../../../lib/tables/index.js';
import { expectSameBits } from '../../support/check.js';
import { root } from '../../support/child.js';
import { randomWords, range } from '../../support/data.js';
import { devices, tooLarge } from '../../support/devices.js';
import { loadNeighbour, neighboursAreMissing } from '../../support/neighbours.js';
import { referenceRows, rowsOf, withRoomFor } from '../../support/tables.js';

const FLIGHTS = join(root, 'node_modules/vega-datasets/data/flights-3m.parquet');

async function duckRows(query) {
  const instance = await loadNeighbour('@duckdb/node-api').DuckDBInstance.create();
  const connection = await instance.connect();
  if (query.includes('flights')) {
    await connection.run(
      'CREATE TABLE flights AS SELECT *, file_row_number::INTEGER AS row FROM read_parquet($1, file_row_number = true)',
      [FLIGHTS],
    );
  }
  const [rows] = await (await connection.run(query)).getColumns();
  instance.closeSync();
  return Int32Array.from(rows);
}

describe.skipIf(neighboursAreMissing())('from Polars', () => {
  test.skipIf(tooLarge(3e6))('the 3M flights sort and group as in DuckDB', async () => {
    const flights = tableFromIPC(
      loadNeighbour('nodejs-polars').readParquet(FLIGHTS).withRowIndex('row').writeIPC(),
    );
    const byDelay = { column: 'delay', descending: true };
    const sorted = await duckRows('SELECT row FROM flights ORDER BY origin, delay DESC, date, row');
    const worst = await duckRows(`SELECT row FROM flights
      QUALIFY row_number() OVER (PARTITION BY origin ORDER BY delay DESC, row) <= 3
      ORDER BY origin, delay DESC, row`);
    expect(sorted).toHaveLength(3e6);
    const rowColumn = (table) => Int32Array.from(table.getChild('row').toArray());
    for (const device of devices) {
      const by = ['origin', byDelay, 'date'];
      expectSameBits(rowColumn(await sortTable(flights, by, { device })), sorted);
      await withRoomFor(device, 16 << 20, async () => {
        expectSameBits(await argsortTable(flights, by, { device }), sorted);
        expectSameBits(
          rowColumn(await topkTable(flights, 99, by, { device })),
          sorted.slice(0, 99),
        );
        const best = await topkTable(flights, 3, [byDelay], { device, groupBy: ['origin'] });
        expectSameBits(rowColumn(best), worst);
      });
    }
  });

  test('intervals sort as in DuckDB', async () => {
    const next = randomWords(4);
    const spans = range(300).map(() => [
      (next() % 5) - 2,
      (next() % 91) - 45,
      (next() % 9) * 12 - 48,
    ]);
    const words = spans.flatMap(([months, days, hours]) => [
      months,
      days,
      ...new Int32Array(BigInt64Array.of(BigInt(hours) * 3_600n * 10n ** 9n).buffer),
    ]);
    const span = makeVector(
      makeData({ type: new IntervalMonthDayNano(), data: Int32Array.from(words) }),
    );
    const values = spans.map((parts, row) => `(${row}, ${parts.join()})`).join();
    expectSameBits(
      await argsortTable(new Table({ span }), 'span'),
      await duckRows(`SELECT row FROM (VALUES ${values}) t(row, m, d, h)
        ORDER BY to_months(m) + to_days(d) + to_hours(h), row`),
    );
  });

  test('string views, categories, lists and nulls, as a file and as a stream', async () => {
    const polars = loadNeighbour('nodejs-polars');
    const city = [
      'a name longer than twelve bytes',
      null,
      'Ås',
      'a name longer than twelve bites',
      'Zug',
      null,
    ];
    const frame = polars
      .DataFrame({
        city,
        score: [1.5, NaN, null, -2, 1.5, 0],
        tags: [[1], [], [2, 3], [4], [5], [6]],
      })
      .withColumns(polars.col('city').cast(polars.Categorical).alias('kind'));
    for (const bytes of [frame.writeIPC(), frame.writeIPCStream()]) {
      const table = tableFromIPC(bytes);
      const rows = rowsOf(table);
      for (const by of [['city'], [{ column: 'kind', descending: true }, 'score']]) {
        expect(rowsOf(await sortTable(table, by))).toEqual(
          referenceRows(table, by).map((row) => rows[row]),
        );
      }
    }
  });
});
