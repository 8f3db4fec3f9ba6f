import type { Vector } from 'apache-arrow';

import type { DeviceColumn } from '../../../tables/index.js';
import { DEVICE, Input } from '../../inputs.js';
import type { OperationSpec } from '../../operation.js';
import type { TableInput } from '../../reference/tables.js';
import { fixedTable, tableAround, tablesModule } from './tables.js';

export class ColumnInput extends Input {
  constructor(
    readonly of: TableInput,
    readonly name: string,
  ) {
    super();
  }

  make(): Vector {
    return this.of.table.getChild(this.name)!;
  }
}

const options = { device: DEVICE };

export const uploadColumn: OperationSpec<[column: ColumnInput, options: object]> = {
  call: async (vector: Vector, own: object) => (await tablesModule()).uploadColumn(vector, own),
  onHost: true,

  reference({ of, name }) {
    const cells = of.columns[name]!;
    if (!Array.isArray(cells)) return { values: cells.slice() };
    const mask = new Uint32Array(Math.ceil(cells.length / 32));
    cells.forEach((cell, row) => (mask[row >>> 5]! |= Number(cell !== null) << row));
    if (typeof cells[0] !== 'string') return { values: cells.map((cell) => cell ?? 0), mask };
    const dictionary = [...new Set(cells as string[])].sort();
    return { values: cells.map((cell) => dictionary.indexOf(cell as string)), dictionary };
  },
  read: ({ values, mask, dictionary }: DeviceColumn) => ({
    values,
    mask,
    dictionary: dictionary?.toArray() as unknown,
  }),

  async *checks() {
    const table = await fixedTable(1001);
    yield { variant: 'nulls', args: [new ColumnInput(table, 'x'), options] };
    yield { variant: 'strings', args: [new ColumnInput(table, 'name'), options] };
  },

  bench: {
    args: async (x) => [new ColumnInput(await tableAround(x), 'x'), options],
  },
};
