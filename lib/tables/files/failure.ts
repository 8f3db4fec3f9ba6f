// Errors that name the file and the column at fault.
import { codedError, codeOf, FileSortError, messageOf } from '../../common/errors.js';

function reasonOf(error: unknown): string {
  if (codeOf(error) === 'ENOENT') return "it doesn't exist";
  // A parser that trips over bad bytes says only where in its own code.
  const hasTripped =
    (error instanceof TypeError || error instanceof RangeError) && !/alloc/i.test(error.message);
  return hasTripped ? `it is damaged (${error.message})` : messageOf(error);
}

export function unreadable(path: string, error: unknown, column?: string): Error {
  const code = codeOf(error) === 'ERR_MISSING_PACKAGE' ? 'ERR_MISSING_PACKAGE' : 'ERR_BAD_FILE';
  if (error instanceof FileSortError && code === 'ERR_BAD_FILE') return error;
  const name = column ?? (error as { column?: string }).column;
  const what = name === undefined ? path : `the column '${name}' of ${path}`;
  return Object.assign(codedError(code, `can't read ${what}: ${reasonOf(error)}`), {
    cause: error,
  });
}

/** For a column that the output can't hold as it is. `inputs` names the files that it comes from. */
export function unwritable(inputs: string, column: string, format: string, why: string): Error {
  const [ours, other] = format === 'parquet' ? ['Parquet', 'Arrow'] : ['Arrow', 'Parquet'];
  return codedError(
    'ERR_INVALID_ARG_VALUE',
    `the column '${column}' of ${inputs} can't be written as ${ours}: ${why}; write ${other}, or leave it out with --columns`,
  );
}

export function lostOrder(inputs: string, column: string): Error {
  return codedError(
    'ERR_BAD_FILE',
    `the column '${column}' of ${inputs} has ordered categories, but not the same ones in all its batches, so no ` +
      'order holds for all; write them with one list of categories, or leave it out with --columns',
  );
}
