// OpenAI's chat and completions over an ONNX model. docs/serving.md says how to run it.
import { randomUUID } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

import { piecesOf, type Piece } from './choice.js';
import { Engine } from './engine.js';
import { HttpError } from './errors.js';
import { CHAT, COMPLETION, type Format } from './formats.js';
import { grammarCompiler } from './grammar.js';
import { loadModel } from './model.js';
import { RequestParser, type CompletionRequest } from './request.js';

const MOST_BODY_BYTES = 1 << 20;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    port: { type: 'string', default: '8000' },
    slots: { type: 'string', default: '16' },
    queue: { type: 'string', default: '256' },
    'stall-seconds': { type: 'string', default: '30' },
  },
});
const [folder] = positionals;
const [mostQueued, stallMs] = [Number(flags.queue), 1000 * Number(flags['stall-seconds'])];
if (folder === undefined || !(mostQueued >= 0 && stallMs > 0)) {
  console.error(
    'Usage: main.js MODEL_FOLDER [--port 8000] [--slots 16] [--queue 256] [--stall-seconds 30]',
  );
  process.exit(2);
}
const model = await loadModel(folder);
const engine = new Engine(model, Number(flags.slots));
const parser = new RequestParser(model, engine.sampler.slots);
const compileGrammar = grammarCompiler(model);

const now = (): number => Math.floor(Date.now() / 1000);
const card = { id: basename(resolve(folder)), object: 'model', created: now(), owned_by: 'local' };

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

/** Draws a token for each live choice in every round. Leaving the loop frees the request's slots. */
async function* roundsOf(
  request: CompletionRequest,
  response: ServerResponse,
): AsyncGenerator<Piece[]> {
  using grammar = request.schema && (await compileGrammar(request.schema));
  if (response.destroyed) return;
  if (engine.slots.queuedWith(request.choices.length) > mostQueued) {
    response.setHeader('Retry-After', 1);
    throw new HttpError(503, 'The queue is full; try again soon');
  }
  const stopper = new AbortController();
  setMaxListeners(request.choices.length, stopper.signal);
  response.once('close', () => stopper.abort());
  const choices = request.choices.map((_, i) =>
    piecesOf(engine, request, i, grammar, stopper.signal),
  );
  try {
    // A request's choices join the queue together, so no two requests wait for each other's slots.
    for (let live = choices; live.length > 0;) {
      const steps = await Promise.all(live.map((choice) => choice.next()));
      live = live.filter((_, i) => !steps[i]!.done);
      yield steps.flatMap((step) => (step.done ? [] : [step.value]));
    }
  } finally {
    stopper.abort();
    await Promise.all(choices.map((choice) => choice.return(undefined)));
  }
}

async function complete(
  request: CompletionRequest,
  format: Format,
  response: ServerResponse,
): Promise<void> {
  const { stream, streamsUsage, promptTokens } = request;
  const id = `${format.idPrefix}-${randomUUID()}`;
  const head = { id, object: format.objectOf(stream), created: now(), model: card.id };
  const kept = request.choices.map((): Piece[] => []);
  const usage = { prompt_tokens: promptTokens, completion_tokens: 0, total_tokens: promptTokens };
  for await (const pieces of roundsOf(request, response)) {
    if (response.destroyed) return;
    usage.completion_tokens += pieces.length;
    usage.total_tokens += pieces.length;
    if (!stream) {
      for (const piece of pieces) kept[piece.index]!.push(piece);
      continue;
    }
    if (!response.headersSent) response.writeHead(200, { 'Content-Type': 'text/event-stream' });
    for (const piece of pieces) {
      const choices = [format.choiceOf([piece], true)];
      response.write(event({ ...head, choices, ...(streamsUsage && { usage: null }) }));
    }
    if (response.writableNeedDrain) await drained(response);
  }

  if (response.destroyed) return;
  if (!stream) {
    const choices = kept.map((pieces) => format.choiceOf(pieces, false));
    reply(response, 200, { ...head, choices, usage });
    return;
  }
  if (streamsUsage) response.write(event({ ...head, choices: [], usage }));
  response.end('data: [DONE]\n\n');
}

async function bodyOf(message: IncomingMessage): Promise<unknown> {
  const length = Number(message.headers['content-length']);
  if (!(length <= MOST_BODY_BYTES)) {
    throw new HttpError(length ? 413 : 411, `Send a Content-Length of at most ${MOST_BODY_BYTES}`);
  }
  return json(message).catch((error: Error) => {
    throw new HttpError(400, `The body is not JSON: ${error.message}`);
  });
}

async function serve(message: IncomingMessage, response: ServerResponse): Promise<void> {
  // A pipelined request waits for its turn on the connection. Until then it would hear of no hang-up.
  if (!response.socket) await once(response, 'socket');
  switch (`${message.method} ${message.url?.split('?')[0]}`) {
    case 'GET /v1/models':
      return reply(response, 200, { object: 'list', data: [card] });
    case `GET /v1/models/${encodeURIComponent(card.id)}`:
      return reply(response, 200, card);
    case 'POST /v1/completions':
      return complete(parser.completion(await bodyOf(message)), COMPLETION, response);
    case 'POST /v1/chat/completions':
      return complete(parser.chat(await bodyOf(message)), CHAT, response);
    default:
      throw new HttpError(
        404,
        'This server has /v1/models, /v1/completions and /v1/chat/completions',
      );
  }
}

function fail(response: ServerResponse, cause: Error): void {
  if (response.destroyed) return;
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
console.log(`Serving ${card.id} at http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`);
