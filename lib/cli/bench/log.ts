/** Progress and notes go to standard error, so that `--json -` can be piped. */
export function log(text: string): void {
  console.error(text);
}
