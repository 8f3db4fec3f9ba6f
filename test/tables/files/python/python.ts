// One Python for a test file, with pyarrow, pandas, Polars and DuckDB, since importing them takes seconds.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { afterAll } from 'vitest';

import { sortFiles } from '../../../../lib/tables/index.js';
import { newFolder } from '../../../support/batches.js';
import { isMissing } from '../../../support/neighbours.js';

export const pythonIsMissing = isMissing(
  Boolean(process.env.HIPSORT_PYTHON),
  'set HIPSORT_PYTHON to a Python that has pyarrow, pandas, Polars and DuckDB',
);

let child;
let answers;
afterAll(() => void child?.stdin.end());

/** Runs code in a folder, and gives the value of its last line. Names last from call to call. */
export async function python(folder, code) {
  if (!child) {
    const server = fileURLToPath(new URL('server.py', import.meta.url));
    child = spawn(process.env.HIPSORT_PYTHON, ['-B', '-Wignore', server], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  }
  child.stdin.write(`${JSON.stringify([folder, code])}\n`);
  const { value: line = '{"error": "Python has ended"}' } = await answers.next();
  const { value, error } = JSON.parse(line);
  if (error) throw new Error(error);
  return value;
}

/** A new folder in which Python has run `code`. Paths are relative to it, and by default in.parquet and out.parquet. */
export async function scene(code) {
  const folder = newFolder();
  const ask = (question) => python(folder, question);
  const sort = (by, { files = 'in.parquet', out = 'out.parquet', ...options } = {}) =>
    sortFiles(
      [files].flat().map((path) => join(folder, path)),
      by,
      { out: join(folder, out), device: 'cpu', ...options },
    );
  return { folder, ask, sort, answer: await ask(code) };
}
