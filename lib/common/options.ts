import { badArgument, codedError } from './errors.js';

const NONE = Object.freeze({});

/** Refuses a misspelt option, which would otherwise give a wrong result without a word. */
export function knownOptions<Name extends string>(
  options: unknown,
  names: readonly Name[],
  argument = 'options',
): Partial<Record<Name, unknown>> {
  if (options === undefined) return NONE;
  if (
    typeof options !== 'object' ||
    options === null ||
    Array.isArray(options) ||
    ArrayBuffer.isView(options)
  ) {
    throw badArgument('ERR_INVALID_ARG_TYPE', argument, 'an object', options);
  }
  for (const name in options) {
    if (!(names as readonly string[]).includes(name)) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `${argument} has the unknown name '${name}'; it takes ${names.join(', ')}`,
      );
    }
  }
  return options;
}

/** Checks that `value` is a whole number from 0 to `most`, of which `limit` says what it is. */
export function checkedCount(
  name: string,
  value: unknown,
  most = Number.MAX_SAFE_INTEGER,
  limit = 'the greatest safe integer',
): number {
  if (typeof value !== 'number') throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a number', value);
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw badArgument('ERR_OUT_OF_RANGE', name, `an integer from 0 to ${most} (${limit})`, value);
}

/** An optional callback. One that is left out does nothing. */
export function checkedListener(
  name: string,
  value: unknown = (): void => {},
): (event: unknown) => void {
  if (typeof value === 'function') return value as (event: unknown) => void;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a function', value);
}

export function checkedBoolean(name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'true or false', value);
}
