// The public declarations of version 0.1.0. Each has a body that hands its arguments to today's
// build, so this compiles as long as programs written against that version do. Never change them.
import type { Table } from 'apache-arrow';
import * as now from 'hipsort';
import * as arrow from 'hipsort/arrow';
import * as transformers from 'hipsort/transformers';

export const functions = [
  (
    x: DeviceArray,
    options?: SegmentOptions & ResidentOptions<DeviceArray<'int32'>>,
  ): DeviceArray<'int32'> => now.argmax(x, options),
  <T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
    x: T,
    options?: SegmentOptions & HostOptions<T, Out>,
  ): NoInfer<Out> => now.argmax<T, Out>(x, options),
  (
    x: DeviceArray,
    options?: SegmentOptions & ResidentOptions<DeviceArray<'int32'>>,
  ): DeviceArray<'int32'> => now.argmin(x, options),
  <T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
    x: T,
    options?: SegmentOptions & HostOptions<T, Out>,
  ): NoInfer<Out> => now.argmin<T, Out>(x, options),
  (
    x: DeviceArray,
    options?: SortOptions & ResidentOptions<DeviceArray<'int32'>>,
  ): DeviceArray<'int32'> => now.argsort(x, options),
  <T extends HostArray, Out extends Int32Array = Int32Array<ArrayBuffer>>(
    x: T,
    options?: SortOptions & HostOptions<T, Out>,
  ): NoInfer<Out> => now.argsort<T, Out>(x, options),
  <T extends HostArray>(x: T, options?: SortLargeOptions<T>): Promise<Uint32Array<ArrayBuffer>> =>
    now.argsortLarge<T>(x, options),
  (
    table: Table,
    by: SortKey | readonly SortKey[],
    options?: TableOptions,
  ): Promise<Int32Array<ArrayBuffer>> => arrow.argsortTable(table, by, options),
  (): BackendStatus[] => now.backendStatus(),
  (options: SamplerOptions): Sampler => now.createSampler(options),
  <D extends DType>(
    x: DeviceArray<D>,
    options?: CumsumOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
  ): DeviceArray<SumOf<D>> => now.cumsum<D>(x, options),
  <
    T extends HostArray,
    D extends DTypesOf<T> = DTypeOf<T>,
    Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
  >(
    x: T,
    options?: CumsumOptions &
      HostOptions<T, Out> & {
        dtype?: D | undefined;
      },
  ): NoInfer<Out> => now.cumsum<T, D, Out>(x, options),
  (bits: Uint16Array, dtype: HalfDType): Float32Array<ArrayBuffer> => now.fromHalfBits(bits, dtype),
  <D extends DType>(
    x: DeviceArray<D>,
    indices: DeviceArray<'int32'>,
    options?: ResidentOptions<DeviceArray<D>>,
  ): DeviceArray<D> => now.gather<D>(x, indices, options),
  <T extends HostArray, Out extends HostArray = Like<T>>(
    x: T,
    indices: Int32Array,
    options?: HostOptions<T, Out>,
  ): NoInfer<Out> => now.gather<T, Out>(x, indices, options),
  (
    columns: readonly DeviceArray[],
    options?: LexsortOptions & ResidentOptions<DeviceArray<'int32'>>,
  ): DeviceArray<'int32'> => now.lexsort(columns, options),
  <Out extends Int32Array = Int32Array<ArrayBuffer>>(
    columns: readonly HostArray[],
    options?: LexsortOptions & {
      shape?: Shape | undefined;
      dtype?: PerColumn<DType>;
      out?: Out | undefined;
    },
  ): NoInfer<Out> => now.lexsort<Out>(columns, options),
  (): DeviceInfo[] => now.listDevices(),
  <D extends DType>(
    x: DeviceArray<D>,
    options?: SegmentOptions & ResidentOptions<DeviceArray<MeanOf<D>>>,
  ): DeviceArray<MeanOf<D>> => now.mean<D>(x, options),
  <
    T extends HostArray,
    D extends DTypesOf<T> = DTypeOf<T>,
    Out extends HostArray = TypedArrays<ArrayBuffer>[MeanOf<D>],
  >(
    x: T,
    options?: SegmentOptions &
      HostOptions<T, Out> & {
        dtype?: D | undefined;
      },
  ): NoInfer<Out> => now.mean<T, D, Out>(x, options),
  <
    T extends HostArray,
    Out extends Topk<HostArray, Float64Array> = Topk<Like<T>, Float64Array<ArrayBuffer>>,
  >(
    parts: readonly TopkPart<T>[],
    k: number,
    options?: MergeTopkOptions<T, Out>,
  ): NoInfer<Out> => now.mergeTopk<T, Out>(parts, k, options),
  (id?: DeviceRequest): Device => now.openDevice(id),
  <Out extends Draw = Draw>(
    logits: HostLogits,
    options?: SampleOptions & HostDrawOptions<Out>,
  ): NoInfer<Out> => now.sample<Out>(logits, options),
  <Out extends ResidentDraw = DeviceDraw>(
    logits: DeviceLogits,
    options?: SampleOptions & ResidentOptions<Out>,
  ): NoInfer<Out> => now.sample<Out>(logits, options),
  (options?: SamplingOptions): GenerationOptions => transformers.sampling(options),
  (n: number): void => now.setThreads(n),
  <D extends DType>(
    x: DeviceArray<D>,
    options?: SortOptions & ResidentOptions<DeviceArray<D>>,
  ): DeviceArray<D> => now.sort<D>(x, options),
  <T extends HostArray, Out extends HostArray = Like<T>>(
    x: T,
    options?: SortOptions & HostOptions<T, Out>,
  ): NoInfer<Out> => now.sort<T, Out>(x, options),
  <T extends HostArray>(x: T, options?: SortLargeOptions<T>): Promise<Like<T>> =>
    now.sortLarge<T>(x, options),
  <
    K extends DType,
    V extends DType,
    Out extends Pairs<DeviceArray<K>, DeviceArray<V>> = DevicePairs<K, V>,
  >(
    keys: DeviceArray<K>,
    values: DeviceArray<V>,
    options?: SortOptions & ResidentOptions<Out>,
  ): NoInfer<Out> => now.sortPairs<K, V, Out>(keys, values, options),
  <
    K extends HostArray,
    V extends HostArray,
    Out extends Pairs<HostArray, HostArray> = Pairs<Like<K>, Like<V>>,
  >(
    keys: K,
    values: V,
    options?: SortOptions &
      HostOptions<K, Out> & {
        valueDtype?: DTypesOf<V> | undefined;
      },
  ): NoInfer<Out> => now.sortPairs<K, V, Out>(keys, values, options),
  <T extends Table>(
    table: T,
    by: SortKey | readonly SortKey[],
    options?: TableOptions,
  ): Promise<T> => arrow.sortTable<T>(table, by, options),
  <D extends DType>(
    x: DeviceArray<D>,
    options?: SegmentOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
  ): DeviceArray<SumOf<D>> => now.sum<D>(x, options),
  <
    T extends HostArray,
    D extends DTypesOf<T> = DTypeOf<T>,
    Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
  >(
    x: T,
    options?: SegmentOptions &
      HostOptions<T, Out> & {
        dtype?: D | undefined;
      },
  ): NoInfer<Out> => now.sum<T, D, Out>(x, options),
  (f32: Float32Array, dtype: HalfDType): Uint16Array<ArrayBuffer> => now.toHalfBits(f32, dtype),
  <D extends DType, Out extends Topk<DeviceArray<D>, DeviceArray<'int32'>> = DeviceTopk<D>>(
    x: DeviceArray<D>,
    k: number,
    options?: TopkOptions & ResidentOptions<Out>,
  ): NoInfer<Out> => now.topk<D, Out>(x, k, options),
  <
    T extends HostArray,
    Out extends Topk<HostArray, Int32Array> = Topk<Like<T>, Int32Array<ArrayBuffer>>,
  >(
    x: T,
    k: number,
    options?: TopkOptions & HostOptions<T, Out>,
  ): NoInfer<Out> => now.topk<T, Out>(x, k, options),
  <T extends HostArray>(
    x: T | Chunks<T>,
    k: number,
    options?: TopkLargeOptions<T>,
  ): Promise<Topk<Like<T>, Uint32Array<ArrayBuffer>>> => now.topkLarge<T>(x, k, options),
  <T extends Table>(
    table: T,
    k: number,
    by: SortKey | readonly SortKey[],
    options?: TopkTableOptions,
  ): Promise<T> => arrow.topkTable<T>(table, k, by, options),
];

export const ofDevice = [
  (self: Device): DeviceInfo => self,
  (value: unknown): boolean => value instanceof now.Device,
  (self: Device): string => self.id,
  (self: Device): BackendName => self.backend,
  (self: Device): string => self.name,
  (self: Device): string => self.arch,
  (self: Device): number => self.memoryBytes,
  <T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    self: Device,
    typed: T,
    options?: UploadOptions<D>,
  ): DeviceArray<NoInfer<D>> => self.upload<T, D>(typed, options),
  <T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    self: Device,
    typed: T,
    options?: UploadOptions<D> & WaitOptions,
  ): Promise<DeviceArray<NoInfer<D>>> => self.uploadAsync<T, D>(typed, options),
  <D extends DType>(self: Device, dtype: D, shape: Shape): DeviceArray<D> =>
    self.alloc<D>(dtype, shape),
  <D extends DType>(self: Device, dtype: D, length: number): HostBuffer<D> =>
    self.hostBuffer<D>(dtype, length),
  (self: Device): Stream => self.createStream(),
  (self: Device, fn: () => unknown): Graph => self.record(fn),
  <D extends DType>(self: Device, pointer: bigint, options: BorrowOptions<D>): DeviceArray<D> =>
    self.wrap<D>(pointer, options),
  (self: Device, handle: bigint): Stream => self.wrapStream(handle),
  <D extends DType>(
    self: Device,
    handle: Uint8Array,
    options: BorrowOptions<D> & {
      byteOffset?: number | undefined;
    },
  ): DeviceArray<D> => self.openShared<D>(handle, options),
  (self: Device, options?: WaitOptions): Promise<void> => self.synchronize(options),
  (self: Device, options?: WaitOptions): Promise<void> => self.ready(options),
  (self: Device, fn: () => unknown, options?: TimeOptions): Timing => self.time(fn, options),
  (self: Device): MemoryUse => self.memory(),
  (self: Device): void => self.trim(),
  (self: Device, bytes: number): void => self.setMemoryLimit(bytes),
];

export const ofDeviceArray = [
  <D extends DType>(self: DeviceArray<D>): Disposable => self,
  (value: unknown): boolean => value instanceof now.DeviceArray,
  <D extends DType>(self: DeviceArray<D>): Device => self.device,
  <D extends DType>(self: DeviceArray<D>): D => self.dtype,
  <D extends DType>(self: DeviceArray<D>): Shape => self.shape,
  <D extends DType>(self: DeviceArray<D>): number => self.length,
  <D extends DType>(self: DeviceArray<D>, typed: HostArrayOf<D>, offset?: number): void =>
    self.write(typed, offset),
  <D extends DType>(
    self: DeviceArray<D>,
    options?: WaitOptions,
  ): Promise<TypedArrays<ArrayBuffer>[D]> => self.download(options),
  <D extends DType>(
    self: DeviceArray<D>,
    into: undefined,
    options?: WaitOptions,
  ): Promise<TypedArrays<ArrayBuffer>[D]> => self.download(into, options),
  <D extends DType, T extends HostArrayOf<D>>(
    self: DeviceArray<D>,
    into: T,
    options?: WaitOptions,
  ): Promise<T> => self.download<T>(into, options),
  <D extends DType>(self: DeviceArray<D>): TypedArrays<ArrayBuffer>[D] => self.downloadSync(),
  <D extends DType, T extends HostArrayOf<D>>(self: DeviceArray<D>, into: T): T =>
    self.downloadSync<T>(into),
  <D extends DType>(self: DeviceArray<D>, shape: Shape): DeviceArray<D> => self.reshape(shape),
  <D extends DType>(self: DeviceArray<D>, start?: number, end?: number): DeviceArray<D> =>
    self.slice(start, end),
  <D extends DType>(self: DeviceArray<D>, device: Device): DeviceArray<D> => self.to(device),
  <D extends DType>(self: DeviceArray<D>): bigint => self.pointer,
  <D extends DType>(
    self: DeviceArray<D>,
  ): {
    handle: Uint8Array<ArrayBuffer>;
    byteOffset: number;
  } => self.share(),
  <D extends DType>(self: DeviceArray<D>): void => self.dispose(),
];

export const ofDeviceDraw = [
  (self: DeviceDraw): Disposable => self,
  (self: DeviceDraw): ResidentDraw => self,
  (value: unknown): boolean => value instanceof now.DeviceDraw,
  (self: DeviceDraw): DeviceArray<'int32'> => self.tokens,
  (self: DeviceDraw): DeviceArray<'float32'> | undefined => self.logprobs,
  (self: DeviceDraw): NonNullable<ResidentDraw['top']> | undefined => self.top,
  (self: DeviceDraw): void => self.dispose(),
];

export const ofDevicePairs = [
  <K extends DType, V extends DType>(self: DevicePairs<K, V>): Disposable => self,
  <K extends DType, V extends DType>(self: DevicePairs<K, V>): DeviceArray<K> => self.keys,
  <K extends DType, V extends DType>(self: DevicePairs<K, V>): DeviceArray<V> => self.values,
  <K extends DType, V extends DType>(self: DevicePairs<K, V>): void => self.dispose(),
];

export const ofDeviceTopk = [
  <D extends DType>(self: DeviceTopk<D>): Disposable => self,
  <D extends DType>(self: DeviceTopk<D>): DeviceArray<D> => self.values,
  <D extends DType>(self: DeviceTopk<D>): DeviceArray<'int32'> => self.indices,
  <D extends DType>(self: DeviceTopk<D>): void => self.dispose(),
];

export const ofGraph = [
  (self: Graph): Disposable => self,
  (value: unknown): boolean => value instanceof now.Graph,
  (self: Graph): Device => self.device,
  (
    self: Graph,
    options?: {
      stream?: Stream | undefined;
    },
  ): void => self.launch(options),
  (self: Graph): void => self.dispose(),
];

export const ofHipsortError = [
  (self: HipsortError): Error => self,
  (value: unknown): boolean => value instanceof now.HipsortError,
  (self: HipsortError): 'HipsortError' => self.name,
  (self: HipsortError): HipsortErrorCode => self.code,
  (code: HipsortErrorCode, message: string): HipsortError => new now.HipsortError(code, message),
];

export const ofHostBuffer = [
  <D extends DType>(self: HostBuffer<D>): Disposable => self,
  <D extends DType>(self: HostBuffer<D>): TypedArrays<ArrayBuffer>[D] => self.data,
  <D extends DType>(self: HostBuffer<D>): void => self.dispose(),
];

export const ofSampler = [
  (self: Sampler): Disposable => self,
  (value: unknown): boolean => value instanceof now.Sampler,
  (self: Sampler): Device => self.device,
  (self: Sampler): number => self.vocab,
  (self: Sampler): number => self.slots,
  (self: Sampler, slot: number, options?: SlotOptions): void => self.set(slot, options),
  <Out extends ResidentDraw = DeviceDraw>(
    self: Sampler,
    logits: DeviceLogits,
    options?: NextOptions & ResidentOptions<Out>,
  ): NoInfer<Out> => self.next<Out>(logits, options),
  <Out extends Draw = Draw>(
    self: Sampler,
    logits: HostLogits,
    options?: NextOptions & HostDrawOptions<Out>,
  ): NoInfer<Out> => self.next<Out>(logits, options),
  (self: Sampler, slot: number): void => self.release(slot),
  (self: Sampler): void => self.dispose(),
];

export const ofStream = [
  (self: Stream): Disposable => self,
  (value: unknown): boolean => value instanceof now.Stream,
  (self: Stream): Device => self.device,
  (self: Stream): bigint => self.handle,
  (self: Stream, options?: WaitOptions): Promise<void> => self.synchronize(options),
  (self: Stream, options?: WaitOptions): Promise<void> => self.ready(options),
  (self: Stream): void => self.dispose(),
];

/** Each exported interface keeps its members, and each other type its values. */
export const types = [
  (key: keyof BackendStatus): keyof now.BackendStatus => key,
  <D extends DType>(key: keyof BorrowOptions<D>): keyof now.BorrowOptions<D> => key,
  (key: keyof CumsumOptions): keyof now.CumsumOptions => key,
  (key: keyof DeviceInfo): keyof now.DeviceInfo => key,
  <Tokens, Logprobs>(key: keyof Draw<Tokens, Logprobs>): keyof now.Draw<Tokens, Logprobs> => key,
  (key: keyof DrawOptions): keyof now.DrawOptions => key,
  (key: keyof GenerationOptions): keyof transformers.GenerationOptions => key,
  <T extends HostArray, Out>(key: keyof HostOptions<T, Out>): keyof now.HostOptions<T, Out> => key,
  <T extends HostArray>(key: keyof LargeOptions<T>): keyof now.LargeOptions<T> => key,
  (key: keyof LexsortOptions): keyof now.LexsortOptions => key,
  (key: keyof LogitsTensor): keyof transformers.LogitsTensor => key,
  (key: keyof MemoryUse): keyof now.MemoryUse => key,
  <T extends HostArray, Out>(
    key: keyof MergeTopkOptions<T, Out>,
  ): keyof now.MergeTopkOptions<T, Out> => key,
  (key: keyof NextOptions): keyof now.NextOptions => key,
  <Keys, Values>(key: keyof Pairs<Keys, Values>): keyof now.Pairs<Keys, Values> => key,
  (key: keyof Progress): keyof now.Progress => key,
  <Numbers, Seeds, Biases>(
    key: keyof RequestOptions<Numbers, Seeds, Biases>,
  ): keyof now.RequestOptions<Numbers, Seeds, Biases> => key,
  <Out>(key: keyof ResidentOptions<Out>): keyof now.ResidentOptions<Out> => key,
  (key: keyof SampleOptions): keyof now.SampleOptions => key,
  (key: keyof SamplerOptions): keyof now.SamplerOptions => key,
  (key: keyof SegmentOptions): keyof now.SegmentOptions => key,
  (key: keyof SlotOptions): keyof now.SlotOptions => key,
  <T extends HostArray>(key: keyof SortLargeOptions<T>): keyof now.SortLargeOptions<T> => key,
  (key: keyof SortOptions): keyof now.SortOptions => key,
  (key: keyof TableOptions): keyof arrow.TableOptions => key,
  (key: keyof TimeOptions): keyof now.TimeOptions => key,
  (key: keyof Timing): keyof now.Timing => key,
  <Values, Indices>(key: keyof Topk<Values, Indices>): keyof now.Topk<Values, Indices> => key,
  <T extends HostArray>(key: keyof TopkLargeOptions<T>): keyof now.TopkLargeOptions<T> => key,
  (key: keyof TopkOptions): keyof now.TopkOptions => key,
  <Values extends HostArray>(key: keyof TopkPart<Values>): keyof now.TopkPart<Values> => key,
  (key: keyof TopkTableOptions): keyof arrow.TopkTableOptions => key,
  <Memory extends ArrayBufferLike>(key: keyof TypedArrays<Memory>): keyof now.TypedArrays<Memory> =>
    key,
  <D extends DType>(key: keyof UploadOptions<D>): keyof now.UploadOptions<D> => key,
  (key: keyof WaitOptions): keyof now.WaitOptions => key,
  (value: BackendName): now.BackendName => value,
  (value: DType): now.DType => value,
  <T extends HostArray>(value: DTypeOf<T>): now.DTypeOf<T> => value,
  (value: DeviceRequest): now.DeviceRequest => value,
  (value: ErrorCode): now.ErrorCode => value,
  (value: FilterOrder): now.FilterOrder => value,
  (value: HalfDType): now.HalfDType => value,
  (value: HipsortErrorCode): now.HipsortErrorCode => value,
  (value: HostArray): now.HostArray => value,
  <D extends DType>(value: HostArrayOf<D>): now.HostArrayOf<D> => value,
  <T extends HostArray>(value: Like<T>): now.Like<T> => value,
  <D extends DType>(value: MeanOf<D>): now.MeanOf<D> => value,
  (value: NanOrder): now.NanOrder => value,
  (value: Positions): now.Positions => value,
  (value: SamplingOptions): transformers.SamplingOptions => value,
  (value: Shape): now.Shape => value,
  (value: SortKey): arrow.SortKey => value,
  <D extends DType>(value: SumOf<D>): now.SumOf<D> => value,
];

// Only the library makes its classes' instances, so those are today's.
type Device = now.Device;
type DeviceArray<D extends DType = DType> = now.DeviceArray<D>;
type DeviceDraw = now.DeviceDraw;
type DevicePairs<K extends DType = DType, V extends DType = DType> = now.DevicePairs<K, V>;
type DeviceTopk<D extends DType = DType> = now.DeviceTopk<D>;
type Graph = now.Graph;
type HipsortError = now.HipsortError;
type HostBuffer<D extends DType = DType> = now.HostBuffer<D>;
type Sampler = now.Sampler;
type Stream = now.Stream;

interface BackendStatus {
  readonly backend: BackendName;
  readonly available: boolean;
  readonly reason?: string;
  readonly versions?: Readonly<Record<string, string>>;
}
interface BorrowOptions<D extends DType> {
  dtype: D;
  shape: Shape;
}
interface CumsumOptions extends SegmentOptions {
  exclusive?: boolean | undefined;
}
interface DTypesByClass {
  Float16Array: 'float16';
  Float32Array: 'float32';
  Float64Array: 'float64';
  Int8Array: 'int8';
  Uint8Array: 'uint8';
  Uint8ClampedArray: 'uint8';
  Int16Array: 'int16';
  Uint16Array: 'uint16';
  Int32Array: 'int32';
  Uint32Array: 'uint32';
  BigInt64Array: 'int64';
  BigUint64Array: 'uint64';
}
interface DeviceInfo {
  readonly id: string;
  readonly backend: BackendName;
  readonly name: string;
  readonly arch: string;
  readonly memoryBytes: number;
}
interface Draw<Tokens = Int32Array, Logprobs = Float32Array> {
  readonly tokens: Tokens;
  readonly logprobs?: Logprobs;
  readonly top?: {
    readonly tokens: Tokens;
    readonly logprobs: Logprobs;
  };
}
interface DrawOptions {
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
  width?: number | undefined;
}
interface Float16ArrayLike extends ArrayBufferView {
  readonly [Symbol.toStringTag]: 'Float16Array';
  readonly length: number;
  [index: number]: number;
}
interface GenerationOptions {
  do_sample: false;
  repetition_penalty?: number;
  logits_processor: (<T extends LogitsTensor>(inputIds: bigint[][], logits: T) => T)[];
}
interface HostDrawOptions<Out> {
  shape?: Shape | undefined;
  dtype?: 'float32' | HalfDType | undefined;
  out?: Out | undefined;
}
interface HostOptions<T extends HostArray, Out> {
  shape?: Shape | undefined;
  dtype?: DTypesOf<T> | undefined;
  out?: Out | undefined;
}
interface LargeOptions<T extends HostArray = HostArray> {
  devices?: readonly (Device | DeviceRequest)[] | undefined;
  dtype?: DTypesOf<T> | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  signal?: AbortSignal | undefined;
}
interface LexsortOptions {
  descending?: PerColumn<boolean>;
  nan?: PerColumn<NanOrder>;
}
interface LogitsTensor {
  readonly data: unknown;
  readonly dims: readonly number[];
}
interface MemoryUse {
  liveBytes: number;
  cachedBytes: number;
  peakBytes: number;
  limitBytes: number;
}
interface MergeTopkOptions<T extends HostArray, Out>
  extends Pick<TopkOptions, 'largest' | 'nan'>, HostOptions<T, Out> {
  shape?: Shape | undefined;
}
interface NextOptions extends DrawOptions {
  slots?: Positions | undefined;
}
interface Pairs<Keys, Values> {
  readonly keys: Keys;
  readonly values: Values;
}
interface Progress {
  done: number;
  total: number | undefined;
}
interface ReportOptions {
  logprobs?: boolean | undefined;
  topLogprobs?: number | undefined;
}
interface RequestOptions<Numbers = never, Seeds = never, Biases = never> {
  temperature?: number | Numbers | undefined;
  topK?: number | Numbers | undefined;
  topP?: number | Numbers | undefined;
  minP?: number | Numbers | undefined;
  order?: FilterOrder | undefined;
  topPMass?: 'kept' | 'full' | undefined;
  bias?: ReadonlyMap<number, number> | Biases | undefined;
  seed?: number | bigint | Seeds | undefined;
  step?: number | Numbers | undefined;
}
interface ResidentOptions<Out> {
  stream?: Stream | undefined;
  out?: Out | undefined;
}
interface SampleOptions
  extends
    DrawOptions,
    ReportOptions,
    RequestOptions<
      ArrayLike<number> | DeviceArray<'float32' | 'float64' | Integers>,
      ArrayLike<number | bigint> | DeviceArray<Integers>,
      readonly (ReadonlyMap<number, number> | undefined)[]
    > {}
interface SamplerOptions extends ReportOptions {
  device?: Device | DeviceRequest | undefined;
  vocab: number;
  slots: number;
}
interface SegmentOptions {
  offsets?: Positions | undefined;
}
interface SlotOptions extends RequestOptions {
  prompt?: ArrayLike<number | bigint> | undefined;
  output?: ArrayLike<number | bigint> | undefined;
  repetitionPenalty?: number | undefined;
  frequencyPenalty?: number | undefined;
  presencePenalty?: number | undefined;
}
interface SortLargeOptions<T extends HostArray = HostArray> extends LargeOptions<T> {
  descending?: boolean | undefined;
  nan?: NanOrder | undefined;
}
interface SortOptions extends SegmentOptions {
  descending?: boolean | undefined;
  nan?: NanOrder | undefined;
}
interface TableOptions extends WaitOptions {
  device?: Device | DeviceRequest | undefined;
}
interface TimeOptions {
  runs?: number | undefined;
  cold?: boolean | undefined;
  stream?: Stream | undefined;
}
interface Timing {
  medianUs: number;
  minUs: number;
  maxUs: number;
}
interface Topk<Values, Indices> {
  readonly values: Values;
  readonly indices: Indices;
}
interface TopkLargeOptions<T extends HostArray = HostArray>
  extends LargeOptions<T>, Pick<TopkOptions, 'largest' | 'nan'> {}
interface TopkOptions extends SegmentOptions {
  largest?: boolean | undefined;
  sorted?: boolean | undefined;
  nan?: NanOrder | undefined;
  width?: number | undefined;
  lengths?: Positions | undefined;
}
interface TopkPart<Values extends HostArray = HostArray> {
  readonly values: Values;
  readonly indices: Int32Array | Uint32Array | Float64Array | readonly number[];
  readonly start: number;
}
interface TopkTableOptions extends TableOptions {
  groupBy?: SortKey | readonly SortKey[] | undefined;
}
interface TypedArrays<Memory extends ArrayBufferLike = ArrayBufferLike> {
  float16: Uint16Array<Memory>;
  bfloat16: Uint16Array<Memory>;
  float32: Float32Array<Memory>;
  float64: Float64Array<Memory>;
  int8: Int8Array<Memory>;
  uint8: Uint8Array<Memory>;
  int16: Int16Array<Memory>;
  uint16: Uint16Array<Memory>;
  int32: Int32Array<Memory>;
  uint32: Uint32Array<Memory>;
  int64: BigInt64Array<Memory>;
  uint64: BigUint64Array<Memory>;
}
interface UploadOptions<D extends DType> {
  shape?: Shape | undefined;
  dtype?: D | undefined;
}
interface WaitOptions {
  signal?: AbortSignal | undefined;
}
type BackendName = 'hip' | 'cuda' | 'cpu';
type Chunks<T extends HostArray = HostArray> = AsyncIterable<T> | Iterable<T>;
type DType = keyof TypedArrays;
type DTypeOf<T extends HostArray> = DTypesByClass[T[typeof Symbol.toStringTag]];
type DTypesOf<T extends HostArray> = DTypeOf<T> | (T extends Uint16Array ? HalfDType : never);
type DeviceLogits = DeviceArray<'float32' | HalfDType>;
type DeviceRequest = 'auto' | 'gpu' | BackendName | (string & {});
type ErrorCode =
  HipsortErrorCode | 'ERR_INVALID_ARG_TYPE' | 'ERR_INVALID_ARG_VALUE' | 'ERR_OUT_OF_RANGE';
type FilterOrder = 'transformers' | 'vllm' | 'llama.cpp';
type HalfDType = 'float16' | 'bfloat16';
type HipsortErrorCode =
  | 'ERR_DISPOSED'
  | 'ERR_DEVICE_UNAVAILABLE'
  | 'ERR_OUT_OF_MEMORY'
  | 'ERR_NOT_RECORDABLE'
  | 'ERR_DEVICE_LOST';
type HostArray = TypedArrays[DType] | Uint8ClampedArray | Float16ArrayLike;
type HostArrayOf<D extends DType> =
  | TypedArrays[D]
  | (D extends 'float16' ? Float16ArrayLike : D extends 'uint8' ? Uint8ClampedArray : never);
type HostLogits = Float32Array | Uint16Array | Float16ArrayLike;
type Integers = 'int32' | 'uint32' | 'int64' | 'uint64';
type Like<T extends HostArray> = T extends Float16ArrayLike
  ? T
  : TypedArrays<ArrayBuffer>[DTypeOf<T>];
type MeanOf<D extends DType> = D extends HalfDType | 'float32' ? 'float32' : 'float64';
type NanOrder = 'greatest' | 'last';
type PerColumn<T> = T | readonly (T | undefined)[] | undefined;
type Positions = Int32Array | readonly number[] | DeviceArray<'int32'>;
type ResidentDraw = Draw<DeviceArray<'int32'>, DeviceArray<'float32'>>;
type SamplingOptions = Omit<SlotOptions, 'prompt' | 'output'>;
type Shape = readonly number[];
type SortKey =
  | string
  | {
      column: string;
      descending?: boolean | undefined;
      nulls?: 'first' | 'last' | undefined;
    };
type SumOf<D extends DType> = D extends HalfDType | 'float32'
  ? 'float32'
  : D extends 'float64'
    ? 'float64'
    : D extends `u${string}`
      ? 'uint64'
      : 'int64';
