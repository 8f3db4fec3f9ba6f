// Gives apache-arrow the codecs of compressed IPC, which it doesn't bring.
import * as arrow from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { requirePeer } from '../../runtime/peer.js';

type Codec = Required<arrow.Codec>;

const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, length);

/** Arrow puts a buffer's length in the 8 bytes before its frame. Polars' frames don't repeat it. */
function lengthBefore({ buffer, byteOffset }: Uint8Array): number {
  return Number(new DataView(buffer).getBigInt64(byteOffset - 8, true));
}

function checkedLength(bytes: Uint8Array, frame: Uint8Array): Uint8Array {
  // A frame's own length stands there in files that apache-arrow 21 wrote.
  if (bytes.length === lengthBefore(frame) || frame.length === lengthBefore(frame)) return bytes;
  throw new Error('a compressed buffer is damaged');
}

const LOADERS = {
  async lz4(): Promise<Codec> {
    const lz4 = requirePeer('lz4-napi', 'Arrow with LZ4 compression') as typeof import('lz4-napi');
    return {
      encode: (bytes) => lz4.compressFrameSync(bufferOf(bytes)),
      decode: (frame) => lz4.decompressFrameSync(bufferOf(frame)),
    };
  },
  async zstd(): Promise<Codec> {
    const { Zstd } = requirePeer(
      '@hpcc-js/wasm-zstd',
      'Arrow with Zstandard compression',
    ) as typeof import('@hpcc-js/wasm-zstd');
    const zstd = await Zstd.load();
    return {
      encode: (bytes) => zstd.compress(bytes, 1),
      decode(frame) {
        if (frame.length === lengthBefore(frame)) return zstd.decompress(frame);
        zstd.reset();
        return zstd.decompressChunk(frame, lengthBefore(frame));
      },
    };
  },
};

/** Leaves alone a codec that the program has registered itself. */
export async function registerCodec(name: keyof typeof LOADERS): Promise<arrow.CompressionType> {
  if (!('compressionRegistry' in arrow))
    throw codedError(
      'ERR_MISSING_PACKAGE',
      'compressed Arrow needs a newer package; run `npm install apache-arrow@latest`',
    );
  const id = name === 'lz4' ? arrow.CompressionType.LZ4_FRAME : arrow.CompressionType.ZSTD;
  if (arrow.compressionRegistry.get(id)?.encode) return id;
  const { encode, decode } = await LOADERS[name]().catch((error: unknown) => {
    if (!arrow.compressionRegistry.get(id))
      arrow.compressionRegistry.set(id, {
        decode: () => {
          throw error;
        },
      });
    throw error;
  });
  arrow.compressionRegistry.set(id, {
    encode,
    decode: (frame) => checkedLength(decode(frame), frame),
  });
  return id;
}

/** A codec that is missing matters only once a file has used it, and says so then. */
export async function registerCodecs(): Promise<void> {
  await Promise.allSettled([registerCodec('lz4'), registerCodec('zstd')]);
}

interface Compressor {
  _compressBodyBuffers(buffers: ArrayBufferView[]): { buffers: Uint8Array[] };
}

/**
 * apache-arrow 21 puts the compressed length before each frame, where the format has the uncompressed
 * one, so that no other library reads its files. This writes the right one over it.
 */
export function correctLengths(writer: arrow.RecordBatchWriter): void {
  const compressor = writer as unknown as Compressor;
  const compress = compressor._compressBodyBuffers.bind(writer);
  compressor._compressBodyBuffers = (buffers) => {
    const body = compress(buffers);
    buffers.forEach(({ byteLength }, i) => {
      const prefix = bufferOf(body.buffers[2 * i]!);
      const isCompressed = byteLength > 0 && prefix.readBigInt64LE() >= 0;
      if (isCompressed) prefix.writeBigInt64LE(BigInt(byteLength));
    });
    return body;
  };
}
