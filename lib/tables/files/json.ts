// JSON in a file's metadata. Python also writes NaN, and integers that a double can't hold. These are read as
// marked strings, and written back as they were.

const TOKENS = /"(?:[^"\\]|\\.)*"|NaN|-?Infinity|-?\d[\d.eE+-]*/g;
const MARK = '\0number ';

/** Undefined for text that isn't JSON, which its own reader would fail on too. */
export function jsonIn(text: string | undefined): unknown {
  const marked = text?.replaceAll(TOKENS, (token) =>
    /^(NaN|-?Infinity|-?\d{16,})$/.test(token) ? JSON.stringify(MARK + token) : token,
  );
  try {
    return marked ? (JSON.parse(marked) ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}

export function integerIn(value: number | string): bigint {
  return BigInt(String(value).replace(MARK, ''));
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value).replaceAll(/"\\u0000number ([^"]+)"/g, '$1');
}
