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
