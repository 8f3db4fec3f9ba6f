// Parquet, through parquet-wasm. Its thread works on one batch while this one works on the next.
import * as arrow from 'apache-arrow';

import { codedError, FileSortError, messageOf } from '../../common/errors.js';
import type { Chunk } from '../external/chunk.js';
import { mapDictionaries } from '../external/schema.js';
import type { Columns, Compression, Decode, Encode } from './format.js';
import { columnsInStream, readTail, streamOf, withPlainDictionaries } from './parquet-footer.js';
import { ParquetThread } from './parquet-thread.js';

export const decodeParquet: Decode = async (file, size) => {
  const tail = await readTail(file, size);
  const source = { fd: file.fd, size: size - tail.length, tail };
  await using opener = new ParquetThread();
  const { hint, groups } = await opener.call('describe', source);
  if (hint) source.tail = withPlainDictionaries(tail, hint);
  return {
    ...columnsInStream(await opener.call('schema', source)),
    groups,
    async *read(from, to): AsyncGenerator<Chunk> {
      await using thread = new ParquetThread();
      thread.isBusy = true;
      await thread.call('startReading', source, from, to);
      for (let stream = await thread.call('read'); stream;) {
        const ahead = thread.call('read');
        for (const { data } of arrow.RecordBatchReader.from(stream)) yield data;
        stream = await ahead;
      }
      thread.isBusy = false;
    },
  };
};

/** parquet-wasm numbers a dictionary's values anew as they come, so readers would get a wrong order. */
function withoutOrders(columns: arrow.Struct): arrow.Struct {
  return mapDictionaries(columns, (type, name) => {
    if (!type.isOrdered) return type;
    process.emitWarning(
      `the dictionary of '${name}' is written as unordered; Arrow output would keep its order`,
      { code: 'HIPSORT_ORDER_DROPPED' },
    );
    return new arrow.Dictionary(type.dictionary, type.indices, type.id, false);
  });
}

/** The whole file for no rows. It fails where parquet-wasm is missing, or lacks one of the types. */
export async function emptyParquet(
  columns: Columns,
  compression: Compression,
): Promise<Uint8Array> {
  await using thread = new ParquetThread();
  return await thread
    .call('writeEmpty', streamOf(columns), columns.metadata, compression)
    .catch((error: unknown) => {
      if (error instanceof FileSortError) throw error;
      const types = columns.type.children.map(String).join(', ');
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `the columns (${types}) can't be written as Parquet, so write Arrow: ${messageOf(error)}`,
      );
    });
}

export const encodeParquet: Encode = async function* (given, chunks, { compression }) {
  const columns = { ...given, type: withoutOrders(given.type) };
  let ahead: Promise<Uint8Array[]> | undefined;
  await using thread = new ParquetThread();
  for await (const chunk of chunks) {
    thread.isBusy = true;
    const stream = streamOf(columns, chunk);
    if (ahead) yield await ahead;
    else await thread.call('startWriting', columns.metadata, compression);
    ahead = thread.call('write', stream);
  }
  if (ahead) {
    yield await ahead;
    yield await thread.call('finishWriting');
    thread.isBusy = false;
  } else {
    // The library's stream takes its schema from its first batch, and so needs one.
    yield [await emptyParquet(columns, compression)];
  }
};
