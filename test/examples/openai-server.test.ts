// The example server, on loopback, with OpenAI's own client and a model that has a key-value cache.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text as readAll } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';

import { root } from '../support/child.js';
import { range } from '../support/data.js';
import {
  END,
  logitsAfter,
  logitsOfSequence,
  LONG,
  textOf,
  VOCAB,
  writeModel,
} from '../support/model.js';
import { loadNeighbour, neighboursAreMissing } from '../support/neighbours.js';
import { randomOf, referenceChances, referenceLogprobs } from '../support/sampling.js';

const SLOTS = 4;
const PATIENCE = { timeout: 60_000 };
const NEVER_ENDS = { [END]: -100 };
const ONLY_ASCII = Object.fromEntries([...range(128, 128), END].map((token) => [token, -100]));

const cleanups = [];
afterAll(() => cleanups.forEach((cleanup) => cleanup()));

async function startServer(kind) {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
  const files = {
    config: { max_position_embeddings: 1e7 },
    generation_config: { eos_token_id: [END] },
  };
  writeModel(folder, { ...kind, files });
  const flags = ['--port', '0', '--slots', `${SLOTS}`, '--stall-seconds', '5'];
  const child = spawn(
    process.execPath,
    ['build/examples/openai-server/main.js', folder, ...flags],
    {
      cwd: root,
      env: { ...process.env, NODE_PATH: 'test/neighbours/node_modules' },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  cleanups.push(
    () => child.kill(),
    () => rmSync(folder, { recursive: true }),
  );
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (!line) throw new Error('The server ended before it listened');
  const url = new URL(line.split(' at ')[1]);
  const { OpenAI } = loadNeighbour('openai');
  const client = new OpenAI({ baseURL: url.href, apiKey: 'unused', maxRetries: 0 });
  const create = (body, options) =>
    client.completions.create({ model: 'tiny', prompt: 'Hi', ...body }, options);
  return { pid: child.pid, url, create };
}

/** The tokens that a request asks for, by OpenAI's and vLLM's definitions. */
function referenceTokens(request, choice = 0, logitsOf = logitsOfSequence) {
  const { prompt = 'Hi', max_tokens = 16, seed = 0, logit_bias = {} } = request;
  const { frequency_penalty = 0, presence_penalty = 0, repetition_penalty = 1 } = request;
  const filters = {
    temperature: request.temperature,
    topP: request.top_p,
    topK: request.top_k,
    minP: request.min_p,
  };
  const start = [...(typeof prompt === 'string' ? Buffer.from(prompt) : prompt)];
  const output = [];
  while (output.length < max_tokens && output.at(-1) !== END) {
    const all = [...start, ...output];
    const logits = logitsOf(all).map((raw, token) => {
      let logit = raw + (logit_bias[token] ?? 0);
      if (all.includes(token)) logit *= logit > 0 ? 1 / repetition_penalty : repetition_penalty;
      const count = output.filter((earlier) => earlier === token).length;
      return logit - count * frequency_penalty - Math.sign(count) * presence_penalty;
    });
    let left = Number(randomOf(seed + choice, output.length)) / 2 ** 64;
    output.push(referenceChances(logits, filters).findIndex((chance) => (left -= chance) < 0));
  }
  return output;
}

describe.skipIf(neighboursAreMissing())('the example server', () => {
  let server;
  beforeAll(async () => void (server = await startServer({ cache: true })), 120_000);

  async function chunksOf(request) {
    const chunks = [];
    for await (const chunk of await server.create({ ...request, stream: true })) chunks.push(chunk);
    return chunks;
  }

  /** The one choice of a request, which must be the same whole and streamed. */
  async function choiceOf(request) {
    const [whole] = (await server.create(request)).choices;
    const pieces = (await chunksOf(request)).map(({ choices }) => choices[0]);
    expect(pieces.map(({ text }) => text).join('')).toBe(whole.text);
    expect(pieces.map(({ finish_reason }) => finish_reason)).toEqual([
      ...Array(pieces.length - 1).fill(null),
      whole.finish_reason,
    ]);
    expect(pieces.flatMap(({ logprobs }) => logprobs?.top_logprobs ?? [])).toEqual(
      whole.logprobs?.top_logprobs ?? [],
    );
    return whole;
  }

  test('requests at the same time each follow their own options', async () => {
    const requests = [
      { seed: 1, max_tokens: 40, top_p: 0.9, temperature: 1.4 },
      {
        seed: -2,
        max_tokens: 60,
        prompt: 'héllo',
        frequency_penalty: 1.5,
        presence_penalty: -0.5,
        logit_bias: { 70: 9, 260: 8 },
      },
      { temperature: 0, max_tokens: 30, prompt: range(150), repetition_penalty: 1.5 },
      { seed: 4, top_k: 5, min_p: 0.2 },
    ];
    const choices = await Promise.all(requests.map(choiceOf));
    expect(choices.map(({ text }) => text)).toEqual(
      requests.map((request) => textOf(referenceTokens(request))),
    );
  });

  test('n choices for each prompt have seeds in a row, and usage counts them', async () => {
    const request = { seed: 9, n: 2, max_tokens: 5, logit_bias: NEVER_ENDS };
    const prompts = ['One', 'Three'];
    const reply = await server.create({ ...request, prompt: prompts });
    const usage = { prompt_tokens: 8, completion_tokens: 20, total_tokens: 28 };
    const choices = range(4).map((index) => ({
      index,
      text: textOf(referenceTokens({ ...request, prompt: prompts[index >> 1] }, index % 2)),
      logprobs: null,
      finish_reason: 'length',
    }));
    expect(reply).toMatchObject({ object: 'text_completion', choices, usage });

    const chunks = await chunksOf({
      ...request,
      prompt: prompts,
      stream_options: { include_usage: true },
    });
    const streamed = ['', '', '', ''];
    for (const { index, text } of chunks.flatMap((chunk) => chunk.choices)) streamed[index] += text;
    expect(streamed).toEqual(choices.map(({ text }) => text));
    expect(chunks.at(-1)).toMatchObject({ choices: [], usage });
  });

  test('without a seed the choices differ, and null is a default', async () => {
    const nulls = {
      seed: null,
      stop: null,
      logprobs: null,
      top_p: null,
      max_tokens: null,
      suffix: null,
    };
    const { choices } = await server.create({
      ...nulls,
      n: 4,
      temperature: 2,
      logit_bias: NEVER_ENDS,
    });
    expect(new Set(choices.map(({ text }) => text)).size).toBe(4);
  });

  test.each([0, 3])(
    'logprobs: %i gives the raw ones of the best and of the drawn',
    async (count) => {
      const request = { seed: 5, temperature: 1.5, logprobs: count, logit_bias: ONLY_ASCII };
      const { logprobs } = await choiceOf(request);
      const tokens = referenceTokens(request);
      expect(logprobs.tokens).toEqual(tokens.map((token) => textOf([token])));
      tokens.forEach((token, step) => {
        const earlier = tokens.slice(0, step);
        const wanted = referenceLogprobs(logitsOfSequence([...Buffer.from('Hi'), ...earlier]));
        const best = range(VOCAB)
          .sort((a, b) => wanted[b] - wanted[a])
          .slice(0, count);
        const entry = (id) => [id === END ? '<end>' : textOf([id]), expect.closeTo(wanted[id], 3)];
        expect(logprobs.token_logprobs[step]).toBeCloseTo(wanted[token], 3);
        expect(logprobs.top_logprobs[step]).toEqual(
          Object.fromEntries([...best.reverse(), token].map(entry)),
        );
        expect(logprobs.text_offset[step]).toBe(textOf(earlier).length);
      });
    },
  );

  test('a character that spans tokens arrives whole', async () => {
    // The bytes of 😀, whose orders also give other characters and broken ones.
    const logit_bias = { 0xf0: 100, 0x9f: 100, 0x98: 100, 0x80: 100 };
    const request = { seed: 1, max_tokens: 200, temperature: 2, logit_bias };
    const { text } = await choiceOf(request);
    expect(text).toBe(textOf(referenceTokens(request)));
    expect(text).toMatch(/[\u{10000}-\u{10ffff}]/u);
  });

  test('the end token and a stop string end a choice, and are no part of it', async () => {
    expect(await choiceOf({ logit_bias: { [END]: 100 } })).toMatchObject({
      text: '',
      finish_reason: 'stop',
    });
    const request = { seed: 6, max_tokens: 30, logit_bias: ONLY_ASCII };
    const whole = textOf(referenceTokens(request));
    const [nearMiss, stop] = [`${whole.slice(2, 8)}é`, whole.slice(12, 22)];
    expect(await choiceOf({ ...request, stop: [nearMiss, stop] })).toMatchObject({
      text: whole.slice(0, 12),
      finish_reason: 'stop',
    });
    expect(await choiceOf({ ...request, stop: `${whole.slice(-3)}é` })).toMatchObject({
      text: whole,
      finish_reason: 'length',
    });
  });

  test.each([
    ['top_p', 7],
    ['temperature', '1'],
    ['n', SLOTS + 1],
    ['max_tokens', 0],
    ['seed', 0.5],
    ['logprobs', 21],
    ['logit_bias', { [VOCAB]: 1 }],
    ['prompt', ''],
    ['prompt', [VOCAB]],
    ['prompt', ['a', 'b', 'c', 'd', 'e']],
    ['stop', ['']],
    ['echo', true],
    ['best_of', 2],
  ])('%s: %j is refused by name', async (param, value) => {
    await expect(server.create({ [param]: value })).rejects.toMatchObject({ status: 400, param });
  });

  test('what is no completion request is refused', async () => {
    const statusOf = async (path, body) =>
      (await fetch(`${server.url}/${path}`, { method: 'POST', body })).status;
    expect(await statusOf('completions', '{')).toBe(400);
    expect(await statusOf('completions', 'null')).toBe(400);
    expect(await statusOf('chat/completions', '{}')).toBe(404);
    await expect(server.create({ prompt: 'x'.repeat(1 << 20) })).rejects.toMatchObject({
      status: 413,
    });
    await expect(server.create({ max_tokens: 1e7 })).rejects.toThrow(/at most 10000000 tokens/);
  });

  describe('slots', () => {
    const ENDLESS = { prompt: 'Hi', max_tokens: 1e6, logit_bias: NEVER_ENDS };
    const BULKY = { ...ENDLESS, logit_bias: { [LONG]: 100 }, logprobs: 0, stream: true };
    const takeAll = () => server.create({ n: SLOTS, max_tokens: 1 });
    const expectTaken = () => expect(takeAll()).rejects.toMatchObject({ status: 503 });
    const expectAllBack = () =>
      vi.waitFor(async () => expect((await takeAll()).choices).toHaveLength(SLOTS), PATIENCE);

    /** Sends the requests on one connection, and reads nothing. */
    function pipeline(...requests) {
      const socket = connect(server.url.port, server.url.hostname).on('error', () => {});
      requests.forEach((request, i) => {
        const body = JSON.stringify(request);
        const connection = i === requests.length - 1 ? 'close' : 'keep-alive';
        socket.write(
          `POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nConnection: ${connection}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
        );
      });
      cleanups.push(() => socket.destroy());
      return socket;
    }

    function expectIdle() {
      // The state, which is R also for a thread that waits for a core, and the CPU time.
      const use = () => {
        const fields = readFileSync(`/proc/${server.pid}/stat`, 'utf8').split(') ')[1].split(' ');
        return [fields[0], fields[11], fields[12]];
      };
      return vi.waitFor(async () => {
        const [, ...before] = use();
        await setTimeout(300);
        expect(use()).toEqual(['S', ...before]);
      }, PATIENCE);
    }

    test('come back when a client aborts', async () => {
      const stream = await server.create({ ...ENDLESS, n: SLOTS, stream: true });
      await expectTaken();
      stream.controller.abort();
      await expectAllBack();
    });

    test.each([true, false])(
      'come back when a connection pipelines four requests and hangs up (stream: %s)',
      async (stream) => {
        // The reply to a short one shows that the next has its turn.
        const socket = pipeline(
          { ...ENDLESS, max_tokens: 1 },
          ...range(4).map(() => ({ ...ENDLESS, stream })),
        );
        await once(socket, 'readable');
        await vi.waitFor(expectTaken, PATIENCE);
        socket.destroy();
        await expectAllBack();
        await expectIdle();
      },
    );

    test('pipelined requests are answered in turn', async () => {
      const replies = await readAll(
        pipeline(...[1, 2, 3].map((max_tokens) => ({ ...ENDLESS, n: SLOTS, max_tokens }))),
      );
      expect(replies.match(/(?<="completion_tokens":)\d+/g)).toEqual(['4', '8', '12']);
    });

    test('while every client stalls it idles, and then they come back', async () => {
      const request = { ...BULKY, n: SLOTS / 2 };
      await Promise.all(
        [pipeline(request), pipeline(request)].map((socket) => once(socket, 'readable')),
      );
      await expectIdle();
      await expectTaken();
      await expectAllBack();
      await expectIdle();
    });

    test('a client that reads on after a stall gets every token', async () => {
      const socket = pipeline({ ...BULKY, n: SLOTS, max_tokens: 150 });
      await once(socket, 'readable');
      await expectIdle();
      await expectTaken();
      expect((await readAll(socket)).match(/^data: /gm)).toHaveLength(SLOTS * 150 + 1);
    });
  });

  test.each([
    ['no cache', {}, (tokens) => logitsAfter(tokens.at(-1))],
    ['float16', { cache: true, half: true }, logitsOfSequence],
  ])('a model with %s', async (_, kind, logitsOf) => {
    const request = { temperature: 0, frequency_penalty: 2 };
    const { choices } = await (await startServer(kind)).create(request);
    expect(choices[0].text).toBe(textOf(referenceTokens(request, 0, logitsOf)));
  });
});

test("the docs show the server's own sampling code", () => {
  const read = (path) => readFileSync(join(root, path), 'utf8');
  const [shown] = read('docs/serving.md').match(/(?<=```ts\n)export class Engine[^]*?(?=```)/);
  expect(read('examples/openai-server/engine.ts')).toContain(shown);
});
