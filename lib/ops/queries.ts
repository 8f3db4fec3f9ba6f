// Joins the forms in which queries come from the host into the one typed array that the addon takes.
import { isHostArray, requireAttached, type HostArray } from '../common/dtype.js';
import { badArgument, codedError } from '../common/errors.js';
import { bytesOf, float32sOf, isList } from '../common/lists.js';
import { DeviceArray } from '../runtime/array.js';

function classOf(value: unknown): string | undefined {
  return isHostArray(value) ? value[Symbol.toStringTag] : undefined;
}

/** Plain numbers become bytes against packed bits, and `float32` against any other vectors. */
function typed(query: unknown, name: string, vectors: unknown): unknown {
  if (!Array.isArray(query) && classOf(query) !== 'Float64Array') return query;
  const arePacked =
    vectors instanceof DeviceArray ? vectors.dtype === 'uint8' : classOf(vectors) === 'Uint8Array';
  return arePacked ? bytesOf(query, name) : float32sOf(query, name);
}

function joined(list: readonly unknown[], vectors: unknown): HostArray {
  const queries = Array.from(list, (given, i) => {
    const query = typed(given, `queries[${i}]`, vectors);
    requireAttached(query, `queries[${i}]`);
    if (isHostArray(query)) return query;
    throw badArgument('ERR_INVALID_ARG_TYPE', `queries[${i}]`, 'an array of numbers', query);
  });
  const first = queries[0]!;
  const bytes = new Uint8Array(queries.length * first.byteLength);
  queries.forEach((query, i) => {
    if (query.length !== first.length || classOf(query) !== classOf(first)) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `queries[${i}] is a ${classOf(query)} of ${query.length} elements, ` +
          `but queries[0] is a ${classOf(first)} of ${first.length}`,
      );
    }
    bytes.set(
      new Uint8Array(query.buffer, query.byteOffset, query.byteLength),
      i * query.byteLength,
    );
  });
  // Not `first.constructor`, since Buffer's is deprecated.
  const Class = Reflect.get(globalThis, classOf(first)!) as new (buffer: ArrayBuffer) => HostArray;
  return new Class(bytes.buffer);
}

/** Gives the queries as one array, and their number if they came as a list. */
export function joinQueries(queries: unknown, vectors: unknown): [array: unknown, listed?: number] {
  if (Array.isArray(queries) && isList(queries[0]))
    return [joined(queries, vectors), queries.length];
  return [typed(queries, 'queries', vectors)];
}
