// Counts the workers of a queue by their heartbeats. BullMQ's own count uses CLIENT LIST, which needs
// an administrator's rights and includes the workers of other databases.
import { randomName } from '../external/disk.js';
import type { Link } from './redis.js';

const BEAT_MS = 1000;
/** A worker counts for this long after its last heartbeat. */
const ALIVE_SECONDS = 5;

const keyOf = ({ queue }: Link): string => queue.toKey('heartbeats');

/** By the server's clock, since the machines' own may differ. */
async function secondsOf({ connection }: Link): Promise<number> {
  return Number((await connection.time())[0]);
}

export async function countWorkers(link: Link): Promise<number> {
  return link.connection.zcount(keyOf(link), (await secondsOf(link)) - ALIVE_SECONDS, '+inf');
}

/** Makes this worker count, until the function that it gives is called. */
export async function startHeartbeat(link: Link): Promise<() => Promise<void>> {
  const [{ connection }, key, name] = [link, keyOf(link), randomName()];
  async function beat(): Promise<void> {
    const now = await secondsOf(link);
    await connection.zadd(key, now, name);
    await connection.zremrangebyscore(key, '-inf', `(${now - ALIVE_SECONDS}`);
  }
  await beat();
  let beating: Promise<void> | undefined;
  // The BullMQ worker reports failures of the connection.
  const timer = setInterval(() => {
    beating ??= beat()
      .catch(() => {})
      .finally(() => (beating = undefined));
  }, BEAT_MS);
  return async () => {
    clearInterval(timer);
    if (connection.status !== 'ready') return;
    await beating;
    await connection.zrem(key, name);
  };
}
