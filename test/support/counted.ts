// Compares a result that has a count with the exact lists of a reference.
import { expect } from 'vitest';

import { expectSameBits } from './check.js';
import { bitsOf } from './reference.js';

/** On a device, each list but `order` and `inverse` must be padded as for `size` entries. */
export function expectCounted(place, result, { count, ...lists }, size) {
  expect(Object.keys(result).toSorted()).toEqual([...Object.keys(lists), 'count'].toSorted());
  const isExact = typeof result.count === 'number';
  expect(isExact ? result.count : place.get(result.count)[0]).toBe(count);
  for (const [name, list] of Object.entries(lists)) {
    const room = isExact || name === 'order' || name === 'inverse' ? 0 : size - count;
    const padded = new list.constructor(list.length + room);
    const filler = { indices: -1, first: -1, offsets: list.at(-1) }[name];
    if (filler) padded.fill(filler);
    bitsOf(padded).set(bitsOf(list));
    expectSameBits(place.get(result[name]), padded, `${name} on ${place.name}`);
  }
}
