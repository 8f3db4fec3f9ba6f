export function totalOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

export function totalLength(parts: readonly { length: number }[]): number {
  return totalOf(parts, ({ length }) => length);
}
