// Reads an array that numpy.save wrote.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

import { CLASSES, type DType } from '../../common/dtype.js';
import { messageOf } from '../../common/errors.js';
import type { TensorData } from '../../verify/patterns.js';

export interface NpyArray {
  dtype: DType;
  shape: number[];
  /** In row-major order, whatever the file's. */
  data: TensorData;
}

const MAGIC = '\x93NUMPY';

const DTYPES_BY_CODE = new Map<string, DType>(
  Object.entries({
    f2: 'float16',
    // NumPy has no bfloat16 of its own, and saves ml_dtypes' as two raw bytes.
    V2: 'bfloat16',
    f4: 'float32',
    f8: 'float64',
    i1: 'int8',
    u1: 'uint8',
    i2: 'int16',
    u2: 'uint16',
    i4: 'int32',
    u4: 'uint32',
    i8: 'int64',
    u8: 'uint64',
  }),
);

class Reader {
  #position = 0;
  readonly #file: number;
  readonly #size: number;

  constructor(file: number) {
    this.#file = file;
    this.#size = fstatSync(file).size;
  }

  /** The size is checked first, so a damaged header can't ask for a huge allocation. */
  next(bytes: number, what: string): ArrayBuffer {
    const left = this.#size - this.#position;
    if (bytes > left) {
      throw new Error(`it is truncated: ${what} takes ${bytes} bytes, but only ${left} are left`);
    }
    const buffer = new ArrayBuffer(bytes);
    for (let done = 0; done < bytes;) {
      const piece = new Uint8Array(buffer, done, Math.min(bytes - done, 1 << 30));
      const read = readSync(this.#file, piece, 0, piece.length, this.#position + done);
      if (read === 0) throw new Error('it shrank while it was being read');
      done += read;
    }
    this.#position += bytes;
    return buffer;
  }
}

function readHeader(reader: Reader): string {
  const start = Buffer.from(reader.next(8, 'the signature'));
  if (start.toString('latin1', 0, 2) === 'PK') {
    throw new Error('it is a zip archive, such as an .npz; save one array with numpy.save');
  }
  if (start.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw new Error("it doesn't start like an .npy file; save the array with numpy.save");
  }
  const version = start[6]!;
  if (version < 1 || version > 3)
    throw new Error(`it has format version ${version}, not 1, 2 or 3`);
  const size = Buffer.from(reader.next(version === 1 ? 2 : 4, "the header's size"));
  return Buffer.from(reader.next(size.readUIntLE(0, size.length), 'the header')).toString();
}

function field(header: string, name: string, value: RegExp): string {
  const found = new RegExp(`['"]${name}['"]\\s*:\\s*${value.source}`).exec(header)?.[1];
  if (found === undefined) throw new Error(`its header has no readable '${name}'`);
  return found;
}

function parseDType(header: string): { dtype: DType; bigEndian: boolean } {
  const descr = field(header, 'descr', /['"]?(\[|[^'"]+)/);
  const dtype = DTYPES_BY_CODE.get(descr.replace(/^[<>|=]/, ''));
  if (dtype) return { dtype, bigEndian: descr.startsWith('>') };
  const named = descr === '[' ? 'a structured dtype' : `dtype ${JSON.stringify(descr)}`;
  throw new Error(
    `it has ${named}; convert it with astype() to a 16-, 32- or 64-bit float, or an integer type`,
  );
}

/** NumPy saves a transposed array column by column, as it lies in memory. */
function toRowMajor(buffer: ArrayBuffer, shape: readonly number[], bytes: number): ArrayBuffer {
  const Class = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[bytes] ?? BigUint64Array;
  const from = new Class(buffer);
  const to = new Class(from.length);
  const strides = shape.map((_, axis) => shape.slice(0, axis).reduce((a, b) => a * b, 1));
  for (let i = 0; i < to.length; i++) {
    let source = 0;
    for (let axis = shape.length - 1, rest = i; axis >= 0; axis--) {
      source += (rest % shape[axis]!) * strides[axis]!;
      rest = Math.floor(rest / shape[axis]!);
    }
    to[i] = from[source]!;
  }
  return to.buffer;
}

function readArray(reader: Reader): NpyArray {
  const header = readHeader(reader);
  const { dtype, bigEndian } = parseDType(header);
  const shape = (field(header, 'shape', /\(([\d\s,L]*)\)/).match(/\d+/g) ?? []).map(Number);
  const columnMajor = field(header, 'fortran_order', /(True|False)/) === 'True';
  const bytes = CLASSES[dtype].BYTES_PER_ELEMENT;
  const length = shape.reduce((a, b) => a * b, 1);
  let buffer = reader.next(length * bytes, `${dtype} data of shape [${shape.join(', ')}]`);
  if (bigEndian && bytes > 1) {
    Buffer.from(buffer)[bytes === 2 ? 'swap16' : bytes === 4 ? 'swap32' : 'swap64']();
  }
  if (columnMajor) buffer = toRowMajor(buffer, shape, bytes);
  return { dtype, shape, data: new CLASSES[dtype](buffer) };
}

export function readNpy(path: string): NpyArray {
  const file = openSync(path, 'r');
  try {
    return readArray(new Reader(file));
  } catch (error) {
    throw new Error(`can't read ${path}: ${messageOf(error)}`, { cause: error });
  } finally {
    closeSync(file);
  }
}
