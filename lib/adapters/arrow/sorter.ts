// Orders host columns on a device, leaving the event loop free.
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import type { Numbers } from '../../common/elements.js';
import { lexsort, topk } from '../../ops/index.js';
import type { WaitOptions } from '../../runtime/wait.js';

export interface KeyColumn {
  values: Numbers;
  descending?: boolean;
}

/** Fewer rows take less time to sort here and now than to hand over. */
const FEW_ROWS = 1 << 12;

export class Sorter {
  readonly #device: Device;
  readonly #wait: WaitOptions;

  constructor(device: Device, wait: WaitOptions) {
    this.#device = device;
    this.#wait = wait;
  }

  /** The first `k` rows of the stable order, with NaN behind all numbers. */
  async firstRows(columns: readonly KeyColumn[], k: number): Promise<Int32Array<ArrayBuffer>> {
    const descending = columns.map((column) => column.descending ?? false);
    const resident: DeviceArray[] = [];
    try {
      for (const { values } of columns)
        resident.push(await this.#device.uploadAsync(values, this.#wait));
      if (resident.length === 1 && k < resident[0]!.length) {
        using best = topk(resident[0]!, k, { largest: descending[0], nan: 'last' });
        return await best.indices.download(this.#wait);
      }
      using order = lexsort(resident, { descending, nan: 'last' });
      using first = order.slice(0, k);
      return await first.download(this.#wait);
    } finally {
      for (const array of resident) array.dispose();
    }
  }

  /** For the many small rounds of ranking strings, which are ascending integers. */
  async lexsort(columns: readonly KeyColumn[]): Promise<Int32Array> {
    this.#wait.signal?.throwIfAborted();
    const { length } = columns[0]!.values;
    return length < FEW_ROWS
      ? lexsort(columns.map(({ values }) => values))
      : this.firstRows(columns, length);
  }
}
