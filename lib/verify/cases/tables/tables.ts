// What the entries of `hipsort/arrow` share. Arrow is an optional package, so it is loaded late.
import type * as Tables from '../../../tables/index.js';
import { requireValues } from '../../answers.js';
import type { Answer, Tensor } from '../../inputs.js';
import { Unavailable } from '../../operation.js';
import { positions } from '../../reference/order.js';
import { requireOrder, rowsOf, TableInput, type KeyOption } from '../../reference/tables.js';
import { fixedNumbers } from '../fixed.js';

export function arrow(): Promise<typeof import('apache-arrow')> {
  return import('apache-arrow').catch((cause: unknown) => {
    throw new Unavailable('tables need the package apache-arrow', { cause });
  });
}

export function tablesModule(): Promise<typeof Tables> {
  return import('../../../tables/index.js');
}

/** `x` as the column `x`, beside the row numbers. */
export async function tableAround({ values }: Tensor): Promise<TableInput> {
  return new TableInput(
    (await arrow()).tableFromArrays({ x: values, row: positions(values.length) }),
  );
}

/** Few names, numbers with nulls among them, and the row numbers. */
export async function fixedTable(rows: number): Promise<TableInput> {
  const { Float32, Table, Utf8, makeVector, vectorFromArray } = await arrow();
  const codes = Array.from(fixedNumbers('int32', [rows], 91).data as Int32Array);
  const name = vectorFromArray(
    codes.map((code) => `name ${code % 7}`),
    new Utf8(),
  );
  const x = vectorFromArray(
    codes.map((code) => code % 13 || null),
    new Float32(),
  );
  return new TableInput(new Table({ name, x, row: makeVector(positions(rows)) }));
}

/** Of the first `count` rows. Proving our own order right is far quicker than finding one in JavaScript. */
export async function requireSorted(
  answer: Answer,
  input: TableInput,
  by: KeyOption[],
  count?: number,
): Promise<void> {
  const order = await (await tablesModule()).argsortTable(input.table, by, { device: 'cpu' });
  requireOrder(order, input, by);
  requireValues(answer, rowsOf(input, order.subarray(0, count)));
}
