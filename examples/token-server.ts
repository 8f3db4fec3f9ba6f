// An HTTP server that samples for all its clients in one batch. There is no language model here:
// `fakeModel` stands in for one, with logits that are a hash of the last token.
//
//   curl -N localhost:8000 -d '{"prompt": [1, 2], "maxTokens": 20, "topP": 0.9, "seed": 7}'
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { parseArgs } from 'node:util';

import { createSampler, openDevice, type SlotOptions } from 'hipsort';

const VOCAB = 32_000;
const MOST_BODY_BYTES = 1 << 20;

const { values: flags } = parseArgs({
  options: { port: { type: 'string', default: '8000' }, slots: { type: 'string', default: '16' } },
});
const device = openDevice();
const sampler = createSampler({ device, vocab: VOCAB, slots: Number(flags.slots) });

interface Client {
  response: ServerResponse;
  lastToken: number;
  tokensLeft: number;
}
const clients = new Map<number, Client>();
let decoding = false;

function fakeModel(lastTokens: number[]): Float32Array {
  return new Float32Array(lastTokens.length * VOCAB).map((_, i) => {
    const hash = Math.imul(
      ((i % VOCAB) + 1) ^ (lastTokens[Math.floor(i / VOCAB)]! << 15),
      0x9e3779b1,
    );
    return Math.imul(hash ^ (hash >>> 15), 0x85ebca77) / 2 ** 28;
  });
}

function end(slot: number, client: Client): void {
  if (clients.get(slot) !== client) return;
  clients.delete(slot);
  sampler.release(slot);
  client.response.end();
}

async function step(): Promise<void> {
  // A client that reads slowly sits steps out, so its tokens don't pile up here.
  const batch = [...clients].filter(([, { response }]) => !response.writableNeedDrain);
  const shape = [batch.length, VOCAB];
  using logits = device.upload(fakeModel(batch.map(([, { lastToken }]) => lastToken)), { shape });
  using drawn = sampler.next(logits, { slots: batch.map(([slot]) => slot) });
  const tokens = await drawn.tokens.download();
  batch.forEach(([slot, client], row) => {
    client.lastToken = tokens[row]!;
    client.response.write(`${client.lastToken}\n`);
    if (--client.tokensLeft === 0) end(slot, client);
  });
}

async function decode(): Promise<void> {
  for (decoding = true; clients.size > 0; await setImmediate()) await step();
  decoding = false;
}

async function admit(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (!(Number(request.headers['content-length']) <= MOST_BODY_BYTES)) {
    throw new Error(`POST JSON with a Content-Length of at most ${MOST_BODY_BYTES}`);
  }
  const { maxTokens = 16, ...options } = (await json(request)) as SlotOptions & {
    maxTokens?: number;
  };
  if (!Number.isInteger(maxTokens) || maxTokens < 1)
    throw new Error('maxTokens must be an integer from 1 up');
  const slot = Array.from({ length: sampler.slots }).findIndex((_, free) => !clients.has(free));
  if (slot < 0) {
    response.writeHead(503).end('All slots are taken\n');
    return;
  }

  sampler.set(slot, options);
  const client = {
    response,
    lastToken: Number(Array.from(options.prompt ?? []).at(-1) ?? 0),
    tokensLeft: maxTokens,
  };
  clients.set(slot, client);
  response.on('close', () => end(slot, client));
  if (!decoding) void decode();
}

const server = createServer((request, response) => {
  response.setHeader('Content-Type', 'text/plain; charset=utf-8');
  admit(request, response).catch((error: Error) =>
    response.writeHead(400).end(`${error.message}\n`),
  );
});
await once(server.listen(Number(flags.port), '127.0.0.1'), 'listening');
console.log(
  `Sampling on ${device.id} at http://127.0.0.1:${(server.address() as AddressInfo).port}`,
);
