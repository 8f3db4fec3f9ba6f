// Connects to Redis. Only this file loads BullMQ.
import { isIP } from 'node:net';

import type * as BullMq from 'bullmq';
import type { Redis } from 'ioredis';

import { codedError, codeOf, messageOf } from '../../common/errors.js';
import { requirePeer } from '../../runtime/peer.js';
import { checkedText } from '../external/options.js';

const RETRY_MS = 1000;

export interface Link extends AsyncDisposable {
  bullmq: typeof BullMq;
  connection: Redis;
  queue: BullMq.Queue;
  /** The server, without any password. */
  host: string;
}

/** No message repeats the URL, which may hold a password. */
function urlFrom(redis: unknown): string {
  const [name, url] =
    redis === 'env'
      ? ["REDIS_URL, which redis 'env' reads,", process.env.REDIS_URL ?? '']
      : ['redis', checkedText('redis', redis, 'a URL')];
  if (/^rediss?:\/\/./.test(url) && URL.canParse(url)) return url;
  throw codedError('ERR_INVALID_ARG_VALUE', `${name} must be a URL such as redis://127.0.0.1:6379`);
}

/** A server that is down now fails at once. One that goes away later is tried again `retries` times. */
export async function connect(
  { redis, queue: name = 'hipsort' }: { redis?: unknown; queue?: unknown },
  retries: number,
): Promise<Link> {
  const url = urlFrom(redis);
  const { host, hostname, protocol } = new URL(url);
  const queueName = checkedText('queue', name, 'a name');
  if (queueName.includes(':'))
    throw codedError('ERR_INVALID_ARG_VALUE', "queue must be a name without ':'");
  const load = (peer: string): unknown =>
    requirePeer(peer, 'Sorting across machines', 'bullmq ioredis');
  const bullmq = load('bullmq') as typeof BullMq;
  const { Redis } = load('ioredis') as typeof import('ioredis');

  // A proxy may route by the name in the TLS handshake, which ioredis doesn't send by itself.
  const sendsName = protocol === 'rediss:' && !isIP(hostname.replace(/^\[(.*)]$/, '$1'));
  let hasConnected = false;
  const connection = new Redis(url, {
    ...(sendsName && { tls: { servername: hostname } }),
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: (times) => (hasConnected && times <= retries ? RETRY_MS : null),
  });
  let reason: unknown;
  connection.on('error', (error) => (reason ??= error));
  try {
    await connection.connect();
    await connection.ping();
    if (reason) throw reason;
  } catch (error) {
    connection.disconnect();
    const why = messageOf(reason ?? error) || codeOf(reason);
    throw codedError('ERR_FLOW_FAILED', `can't use Redis at ${host}: ${why}`);
  }
  hasConnected = true;
  const queue = new bullmq.Queue(queueName, { connection });
  queue.on('error', () => {}); // The calls that it fails say so.
  return {
    bullmq,
    connection,
    queue,
    host,
    async [Symbol.asyncDispose](): Promise<void> {
      await queue.close();
      connection.disconnect();
    },
  };
}
