// Tables of random schemas, laid out by hand as files may be: sliced, with arbitrary bytes under
// nulls, and with dictionaries that are shared, extended or replaced from one batch to the next.
import * as arrow from 'apache-arrow';

import { randomWords, range } from './data.js';

const { DataType, Field, makeData, Vector } = arrow;
const TEXTS = [
  '',
  'a',
  'a\0',
  'é',
  'seven77',
  'seven778',
  'thirteen byte',
  'thirteen bytes, or more',
];
const FLOATS = [-Infinity, -1.5, -0, 0, 2, NaN];
const SMALL = [0, 0, 1, 2, -1, -2, 30, -30];

const LEAVES = [
  new arrow.Null(),
  new arrow.Bool(),
  new arrow.Int8(),
  new arrow.Uint16(),
  new arrow.Int32(),
  new arrow.Int64(),
  new arrow.Uint64(),
  new arrow.Float16(),
  new arrow.Float32(),
  new arrow.Float64(),
  new arrow.DateDay(),
  new arrow.TimeNanosecond(),
  new arrow.TimestampMillisecond('UTC'),
  new arrow.DurationSecond(),
  new arrow.IntervalYearMonth(),
  new arrow.IntervalDayTime(),
  new arrow.IntervalMonthDayNano(),
  ...[32, 64, 128, 256].map((bits) => new arrow.Decimal(0, 9, bits)),
  ...[1, 3, 9].map((bytes) => new arrow.FixedSizeBinary(bytes)),
  new arrow.Utf8(),
  new arrow.LargeUtf8(),
  new arrow.Utf8View(),
  new arrow.Binary(),
  new arrow.LargeBinary(),
  new arrow.BinaryView(),
];
const CODES = [new arrow.Int8(), new arrow.Uint16(), new arrow.Int32()];

class Generator {
  #next;
  #dictionaryTypes = [];
  #dictionaries = new Map();
  #batch = 0;

  constructor(seed) {
    this.#next = randomWords(seed);
  }

  below(count) {
    return (this.#next() >>> 8) % count;
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  type(depth) {
    const field = (name) => new Field(name, this.type(depth - 1), true);
    const makers = [
      () => new arrow.List(field('item')),
      () => new arrow.LargeList(field('item')),
      () => new arrow.FixedSizeList(1 + this.below(3), field('item')),
      () => new arrow.Struct([field('a'), field('b')]),
      () => new arrow.Struct([field('a')]),
      () => new arrow.DenseUnion([5, 2], [field('a'), field('b')]),
      () => new arrow.SparseUnion([0, 7], [field('a'), field('b')]),
      () => {
        const pair = [new Field('key', new arrow.Utf8()), field('value')];
        return new arrow.Map_(new Field('entries', new arrow.Struct(pair)));
      },
    ];
    const choice = this.below(5);
    if (choice === 0) return this.#dictionaryType();
    return choice < 3 && depth > 0 ? this.pick(makers)() : this.pick(LEAVES);
  }

  #dictionaryType() {
    const known = this.#dictionaryTypes;
    if (known.length > 0 && this.below(3) === 0) return this.pick(known);
    const list = new arrow.List(new Field('item', new arrow.Int8(), true));
    const values = this.pick([...LEAVES.slice(1), list, new arrow.Utf8()]);
    known.push(new arrow.Dictionary(values, this.pick(CODES), known.length));
    return known.at(-1);
  }

  /** One for all the columns of a batch that have this type. */
  #dictionary(type) {
    const last = this.#dictionaries.get(type);
    if (last?.batch === this.#batch) return last.vector;
    const piece = this.data(type.dictionary, 1 + this.below(5));
    const vector = this.pick([last?.vector, last?.vector.concat(new Vector([piece])), undefined]);
    this.#dictionaries.set(type, { batch: this.#batch, vector: vector ?? new Vector([piece]) });
    return this.#dictionary(type);
  }

  #offsets(type, sizes) {
    let end = this.below(3);
    const offsets = [0, ...sizes].map((size) => (end += size));
    const isLarge = type.OffsetArrayType === BigInt64Array;
    return {
      valueOffsets: isLarge ? BigInt64Array.from(offsets, BigInt) : Int32Array.from(offsets),
      end,
    };
  }

  #numbers(Class, length, values) {
    const convert = Class.name.startsWith('Big') ? BigInt : Number;
    return Class.from(range(length), () => convert(this.pick(values)));
  }

  #strings(type, length) {
    const texts = range(length).map(() => Buffer.from(this.pick(TEXTS)));
    const { valueOffsets } = this.#offsets(
      type,
      texts.map((text) => text.length),
    );
    const data = Buffer.concat([Buffer.alloc(Number(valueOffsets[0])), ...texts]);
    return { valueOffsets, data: Uint8Array.from(data) };
  }

  #views(length) {
    const views = Buffer.alloc(16 * length);
    const buffers = [[], []];
    for (const at of range(length, 0, 16)) {
      const text = Buffer.from(this.pick(TEXTS));
      views.writeInt32LE(text.length, at);
      text.copy(views, at + 4, 0, 12);
      if (text.length <= 12) continue;
      const number = this.below(2);
      views.writeInt32LE(number, at + 8);
      views.writeInt32LE(buffers[number].push(...text) - text.length, at + 12);
    }
    return {
      views: Uint8Array.from(views),
      variadicBuffers: buffers.map((b) => Uint8Array.from(b)),
    };
  }

  #layout(type, length) {
    const children = (size) =>
      type.children.map((field) => this.data(field.type, size, field.nullable));
    if (DataType.isDictionary(type)) {
      const dictionary = this.#dictionary(type);
      return {
        dictionary,
        data: this.#numbers(type.indices.ArrayType, length, range(dictionary.length)),
      };
    }
    if (DataType.isUnion(type)) {
      const typeIds = this.#numbers(Int8Array, length, type.typeIds);
      const counts = {};
      const valueOffsets = Int32Array.from(typeIds, (id) => (counts[id] = (counts[id] ?? -1) + 1));
      return { typeIds, valueOffsets, children: children(length) };
    }
    if (DataType.isStruct(type)) return { children: children(length) };
    if (DataType.isFixedSizeList(type)) return { child: children(length * type.listSize)[0] };
    if (type.children) {
      const { valueOffsets, end } = this.#offsets(
        type,
        range(length).map(() => this.below(4)),
      );
      return { valueOffsets, child: children(end)[0] };
    }
    if (String(type).endsWith('View')) return this.#views(length);
    if (/^(Large)?(Utf8|Binary)$/.test(String(type))) return this.#strings(type, length);
    if (DataType.isNull(type)) return {};
    if (DataType.isBool(type)) return { data: this.#numbers(Uint8Array, length, range(256)) };
    const isHalf = type instanceof arrow.Float16;
    const floats = isHalf ? FLOATS.map(arrow.util.float64ToUint16) : FLOATS;
    const count = length * makeData({ type }).stride;
    return { data: this.#numbers(type.ArrayType, count, DataType.isFloat(type) ? floats : SMALL) };
  }

  data(type, length, nullable = true) {
    const hasNulls = nullable && !DataType.isUnion(type) && this.below(2) === 0;
    const valid = range(length).map(() => this.below(4) > 0);
    const nulls = hasNulls ? { nullBitmap: arrow.util.packBools(valid) } : { nullCount: 0 };
    return makeData({ type, length, ...this.#layout(type, length), ...nulls });
  }

  batch(schema) {
    this.#batch++;
    const length = this.pick([0, 1, 5, 17, 70]);
    const skipped = this.pick([0, 0, 3]);
    const children = schema.fields.map(({ type }) => this.data(type, skipped + length));
    const data = makeData({
      type: new arrow.Struct(schema.fields),
      length: skipped + length,
      children,
    });
    return new arrow.RecordBatch(schema, data.slice(skipped, length));
  }
}

/** The paths of the columns and struct fields that can be keys. */
function keyPaths(fields) {
  return fields.flatMap(({ name, type }) => {
    if (DataType.isStruct(type)) return keyPaths(type.children).map((path) => [name, ...path]);
    return (type.dictionary ?? type).children ? [] : [[name]];
  });
}

/** A table, and `keys(most)`, which draws some for it. Its first column can always be one. */
export function randomTable(seed) {
  const random = new Generator(seed);
  const types = [random.pick(LEAVES), ...range(random.below(5)).map(() => random.type(3))];
  const schema = new arrow.Schema(types.map((type, i) => new Field(`c${i}`, type, true)));
  const table = new arrow.Table(
    schema,
    range(random.below(5)).map(() => random.batch(schema)),
  );
  const keys = (most) =>
    range(1 + random.below(most)).map(() => ({
      column: random.pick(keyPaths(schema.fields)),
      descending: random.pick([false, true]),
      nulls: random.pick(['first', 'last']),
      nan: random.pick(['first', 'last']),
    }));
  return { table, keys, below: (count) => random.below(count) };
}
