// Drives an Arrow IPC writer step by step. Left to itself, it queues all that it is given.
import type * as Arrow from 'apache-arrow';

import { recast, type Chunk } from './chunk.js';

export class Encoder {
  /** How many bytes there have been. */
  position = 0;
  #pending: Uint8Array[] = [];
  readonly #arrow: typeof Arrow;
  readonly #writer: Arrow.RecordBatchWriter;
  readonly #schema: Arrow.Schema;
  readonly #type: Arrow.Struct;

  constructor(
    arrow: typeof Arrow,
    writer: Arrow.RecordBatchWriter,
    type: Arrow.Struct,
    metadata?: Map<string, string>,
  ) {
    this.#arrow = arrow;
    this.#writer = writer;
    this.#type = type;
    this.#schema = new arrow.Schema(type.children, metadata);
    const sink = new arrow.AsyncByteQueue();
    sink.write = (bytes: Uint8Array): void => {
      this.#pending.push(bytes);
      this.position += bytes.length;
    };
    writer.reset(sink, this.#schema);
  }

  write(chunk: Chunk): void {
    // Given any other schema than its own, the writer closes without a word.
    const batch = new this.#arrow.RecordBatch(this.#schema, recast(chunk, this.#type));
    this.#writer.write(Object.assign(batch, { schema: this.#schema }));
  }

  finish(): void {
    this.#writer.finish();
  }

  /** The bytes since the last call. */
  drain(): Uint8Array[] {
    const pending = this.#pending;
    this.#pending = [];
    return pending;
  }
}
