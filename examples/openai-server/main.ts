// OpenAI's /v1/completions over an ONNX model. docs/serving.md says how to run it.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

import { joined, piecesOf, type Choice } from './choice.js';
import { Engine } from './engine.js';
import { loadModel } from './model.js';
import { HttpError, parseRequest, type CompletionRequest } from './request.js';

const MOST_BODY_BYTES = 1 << 20;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    port: { type: 'string', default: '8000' },
    slots: { type: 'string', default: '16' },
    'stall-seconds': { type: 'string', default: '30' },
  },
});
const [folder] = positionals;
const stallMs = 1000 * Number(flags['stall-seconds']);
if (folder === undefined || !(stallMs > 0)) {
  console.error('Usage: main.js MODEL_FOLDER [--port 8000] [--slots 16] [--stall-seconds 30]');
  process.exit(2);
}
const engine = new Engine(await loadModel(folder), Number(flags.slots));
const modelName = basename(resolve(folder));

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
}

/** Sleeps until the client reads on or leaves. One that does neither is hung up on. */
function drained(response: ServerResponse): Promise<void> {
  return new Promise((done) => {
    const timer = setTimeout(() => response.destroy(), stallMs);
    const wake = (): void => {
      clearTimeout(timer);
      response.off('drain', wake).off('close', wake);
      done();
    };
    response.on('drain', wake).on('close', wake);
  });
}

async function complete(request: CompletionRequest, response: ServerResponse): Promise<void> {
  if (request.choices.length > engine.freeSlots.length) {
    throw new HttpError(503, 'Too few slots are free; try again soon');
  }
  const created = Math.floor(Date.now() / 1000);
  const head = { id: `cmpl-${randomUUID()}`, object: 'text_completion', created, model: modelName };
  const generators = request.choices.map((_, index) => piecesOf(engine, request, index));
  const kept = generators.map((): Choice[] => []);
  let count = 0;
  try {
    // Every choice takes its slot in the first round, before another request can.
    for (let live = generators; live.length > 0;) {
      const steps = await Promise.all(live.map((generator) => generator.next()));
      live = live.filter((_, i) => !steps[i]!.done);
      const pieces = steps.flatMap((step) => (step.done ? [] : [step.value]));
      count += pieces.length;
      if (response.destroyed) return;
      if (!request.stream) {
        for (const piece of pieces) kept[piece.index]!.push(piece);
        continue;
      }
      if (!response.headersSent) response.writeHead(200, { 'Content-Type': 'text/event-stream' });
      for (const piece of pieces) response.write(event({ ...head, choices: [piece] }));
      if (response.writableNeedDrain) await drained(response);
    }
  } finally {
    await Promise.all(generators.map((generator) => generator.return(undefined)));
  }

  const usage = {
    prompt_tokens: request.promptTokens,
    completion_tokens: count,
    total_tokens: request.promptTokens + count,
  };
  if (!request.stream) {
    reply(response, 200, { ...head, choices: kept.map(joined), usage });
    return;
  }
  if (request.streamsUsage) response.write(event({ ...head, choices: [], usage }));
  response.end('data: [DONE]\n\n');
}

async function serve(message: IncomingMessage, response: ServerResponse): Promise<void> {
  // A pipelined request waits for its turn on the connection. Until then it would hear of no hang-up.
  if (!response.socket) await once(response, 'socket');
  if (message.method !== 'POST' || message.url?.split('?')[0] !== '/v1/completions') {
    throw new HttpError(404, 'This server has only POST /v1/completions');
  }
  const length = Number(message.headers['content-length']);
  if (!(length <= MOST_BODY_BYTES)) {
    throw new HttpError(length ? 413 : 411, `Send a Content-Length of at most ${MOST_BODY_BYTES}`);
  }
  const body = await json(message).catch((error: Error) => {
    throw new HttpError(400, `The body is not JSON: ${error.message}`);
  });
  if (message.socket.destroyed) return;
  await complete(parseRequest(body, engine.model, engine.sampler.slots), response);
}

function fail(response: ServerResponse, cause: Error): void {
  const { status, param } = cause instanceof HttpError ? cause : { status: 500, param: null };
  if (status === 500) console.error(cause);
  const type = status < 500 ? 'invalid_request_error' : 'server_error';
  const body = { error: { message: cause.message, type, param, code: null } };
  if (response.headersSent) response.end(event(body));
  else reply(response, status, body);
}

const server = createServer((message, response) => {
  serve(message, response).catch((error: Error) => fail(response, error));
});
await once(server.listen(Number(flags.port), '127.0.0.1'), 'listening');
console.log(
  `Serving ${modelName} at http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
);
