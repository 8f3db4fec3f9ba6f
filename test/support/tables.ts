import { range } from './data.js';

function plain(value) {
  if (value instanceof Uint8Array) return Buffer.from(value);
  const json = value?.toJSON?.() ?? value;
  if (Array.isArray(json)) return json.map(plain);
  return json?.constructor === Object
    ? Object.fromEntries(Object.entries(json).map(([name, inner]) => [name, plain(inner)]))
    : json;
}

export function rowsOf(table) {
  const columns = table.schema.fields.map(({ name }) => [name, table.getChild(name)]);
  return range(table.numRows).map((row) =>
    Object.fromEntries(columns.map(([name, column]) => [name, plain(column.get(row))])),
  );
}

function comparatorOf(table, key) {
  const { column, descending, nulls } = typeof key === 'string' ? { column: key } : key;
  const vector = table.getChild(column);
  const values = range(table.numRows).map((row) => vector.get(row));
  const kindOf = (value) =>
    value === null ? (nulls === 'first' ? -1 : 2) : Number.isNaN(value) ? 1 : 0;
  return (i, j) => {
    const [a, b] = [values[i], values[j]];
    if (kindOf(a) !== 0 || kindOf(b) !== 0) return kindOf(a) - kindOf(b);
    const isText = typeof a === 'string' || a instanceof Uint8Array;
    const order = isText
      ? Buffer.compare(Buffer.from(a), Buffer.from(b))
      : Number(a > b) - Number(a < b);
    return descending ? -order : order;
  };
}

export function referenceRows(table, by) {
  const comparators = by.map((key) => comparatorOf(table, key));
  return range(table.numRows).sort((i, j) =>
    comparators.reduce((order, compare) => order || compare(i, j), 0),
  );
}
