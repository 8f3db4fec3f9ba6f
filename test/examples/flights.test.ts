// examples/flights.ts, against DuckDB.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { root, runNode } from '../support/child.js';
import { tooLarge } from '../support/devices.js';
import { loadNeighbour, neighboursAreMissing } from '../support/neighbours.js';

const FLIGHTS = join(root, 'node_modules/vega-datasets/data/flights-3m.parquet');

const QUERIES = {
  'percentiles by origin': `
    SELECT origin, quantile_cont(delay, [0.5, 0.9, 0.99]) AS tails FROM flights
    GROUP BY origin ORDER BY origin`,
  'the latest flight of each route': `
    SELECT row FROM flights
    QUALIFY row_number() OVER (PARTITION BY origin, destination ORDER BY date DESC, row) = 1
    ORDER BY origin, destination`,
  'flights by destination': `
    SELECT destination, count(*)::INTEGER AS flights FROM flights
    GROUP BY destination ORDER BY destination`,
  'miles by origin': `
    SELECT origin, sum(distance)::DOUBLE AS miles FROM flights GROUP BY origin ORDER BY origin`,
  'delays that rank up to third at their origin': `
    SELECT row, (rank() OVER (PARTITION BY origin ORDER BY delay DESC))::INTEGER AS rank FROM flights
    QUALIFY rank <= 3 ORDER BY origin, row`,
  'a histogram of delays': `
    SELECT ${[-15, 0, 15, 30, 60, 120, 240].map((edge) => `(delay >= ${edge})::INTEGER`).join(' + ')} AS bin,
      count(*)::INTEGER AS flights
    FROM flights GROUP BY bin ORDER BY bin`,
  'the 100 worst delays of long flights from ORD': `
    SELECT row, delay::INTEGER AS delay FROM flights WHERE origin = 'ORD' AND distance > 1000
    ORDER BY delay DESC, row LIMIT 100`,
  'for each flight from SFO, the last from ORD by then': `
    SELECT sfo.row, coalesce(ord.row, -1) AS match
    FROM (FROM flights WHERE origin = 'SFO') sfo
    ASOF LEFT JOIN (SELECT date, max(row) AS row FROM flights WHERE origin = 'ORD' GROUP BY date) ord
      ON sfo.date >= ord.date
    ORDER BY sfo.row`,
};

test.skipIf(neighboursAreMissing() || tooLarge(3e6))(
  'the eight jobs agree with DuckDB',
  async () => {
    const folder = mkdtempSync(join(tmpdir(), 'hipsort-flights-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const output = join(folder, 'answers.json');
    const run = runNode(['build/examples/flights.js', '--runs', '1', '--answers', output]);
    expect(run).toMatchObject({ status: 0, stdout: expect.stringMatching(/^3000000 flights/) });
    const answers = JSON.parse(readFileSync(output, 'utf8'));
    expect(Object.keys(answers)).toEqual(Object.keys(QUERIES));

    const instance = await loadNeighbour('@duckdb/node-api').DuckDBInstance.create();
    onTestFinished(() => instance.closeSync());
    const connection = await instance.connect();
    await connection.run(
      'CREATE TABLE flights AS SELECT *, file_row_number::INTEGER AS row FROM read_parquet($1, file_row_number = true)',
      [FLIGHTS],
    );
    for (const [name, query] of Object.entries(QUERIES)) {
      const wanted = await (await connection.run(query)).getColumnsObjectJS();
      // DuckDB interpolates in another order of operations.
      wanted.tails &&= wanted.tails.flat().map((tail) => expect.closeTo(tail, 9));
      expect({ [name]: answers[name] }).toEqual({ [name]: wanted });
    }
  },
);
