// A GPU draws a token in about the time that one thread takes to wake another. So the event loop
// polls a wait at first, and only a longer one goes to a thread that blocks.
import timers from 'node:timers';

import type { Addon } from './addon.js';

const POLL_NS = 250_000n;

// Taken now, since a test's fake timers would leave the wait unsettled.
const { setImmediate } = timers;
const now = process.hrtime.bigint.bind(undefined);

const polling = new Set<Addon>();

/** Call it just before the wait starts. */
export function pollBriefly(addon: Addon): void {
  if (polling.has(addon)) return;
  polling.add(addon);
  addon.startPolling();
  const until = now() + POLL_NS;
  setImmediate(function poll() {
    if (addon.poll(now() > until)) setImmediate(poll);
    else polling.delete(addon);
  });
}
