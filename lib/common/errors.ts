import { inspect } from 'node:util';

/** The codes of {@link HipsortError}. Bad arguments throw a `TypeError` or `RangeError` instead. */
export type HipsortErrorCode =
  | 'ERR_DISPOSED'
  | 'ERR_DEVICE_UNAVAILABLE'
  | 'ERR_OUT_OF_MEMORY'
  | 'ERR_NOT_RECORDABLE'
  | 'ERR_DEVICE_LOST';

/** The codes of {@link FileSortError}. */
export type FileSortErrorCode =
  'ERR_DISK_FULL' | 'ERR_BAD_FILE' | 'ERR_MISSING_PACKAGE' | 'ERR_FLOW_FAILED';

/** The `code` of any error that hipsort throws. */
export type ErrorCode =
  | HipsortErrorCode
  | FileSortErrorCode
  | 'ERR_INVALID_ARG_TYPE'
  | 'ERR_INVALID_ARG_VALUE'
  | 'ERR_OUT_OF_RANGE';

/** A failure that comes from the state of an array or a device, rather than from an argument. */
export class HipsortError extends Error {
  /** The class's name. */
  override readonly name = 'HipsortError';
  /** The kind of failure, for programs to test. */
  readonly code: HipsortErrorCode;

  constructor(code: HipsortErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** A failure of a disk, a file, an optional package or Redis. */
export class FileSortError extends Error {
  /** The class's name. */
  override readonly name = 'FileSortError';
  /** The kind of failure, for programs to test. */
  readonly code: FileSortErrorCode;

  constructor(code: FileSortErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function codedError(code: ErrorCode, message: string): Error {
  switch (code) {
    case 'ERR_INVALID_ARG_TYPE':
    case 'ERR_INVALID_ARG_VALUE':
      return Object.assign(new TypeError(message), { code });
    case 'ERR_OUT_OF_RANGE':
      return Object.assign(new RangeError(message), { code });
    case 'ERR_DISK_FULL':
    case 'ERR_BAD_FILE':
    case 'ERR_MISSING_PACKAGE':
    case 'ERR_FLOW_FAILED':
      return new FileSortError(code, message);
    default:
      return new HipsortError(code, message);
  }
}

/** The usual error for an argument: its name, what would work, and what it was. */
export function badArgument(code: ErrorCode, name: string, wanted: string, got: unknown): Error {
  const shown = inspect(got, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 40,
    breakLength: Infinity,
  });
  return codedError(code, `${name} must be ${wanted}, but got ${shown}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
