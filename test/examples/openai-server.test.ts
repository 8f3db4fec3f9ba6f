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

import { createSampler } from '../../lib/index.js';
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

const ENDLESS = { prompt: 'Hi', max_tokens: 1e6, logit_bias: NEVER_ENDS };
const TEMPLATE = `{% for message in messages %}{% if message.role == 'system' and not loop.first %}\
{{ raise_exception('The system speaks first') }}{% endif %}{{ message.role }}={{ message.content + eos_token }}\
{% endfor %}{% if add_generation_prompt %}assistant={% endif %}`;
const HELLO = [{ role: 'user', content: 'Hi' }];
const hasProc = process.platform === 'linux';

const cleanups = [];
afterAll(() => cleanups.forEach((cleanup) => cleanup()));

async function startServer(kind, { slots = SLOTS, queue = 0 } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-model-'));
  const files = {
    config: { max_position_embeddings: 1e7 },
    generation_config: { eos_token_id: [END] },
    tokenizer_config: { chat_template: TEMPLATE, eos_token: { content: '<end>' } },
    ...kind.files,
  };
  writeModel(folder, { ...kind, files });
  const flags = [
    '--port',
    '0',
    '--slots',
    `${slots}`,
    '--queue',
    `${queue}`,
    '--stall-seconds',
    '5',
  ];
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
  const chat = (body) =>
    client.chat.completions.create({ model: 'tiny', messages: HELLO, ...body });
  return { pid: child.pid, url, client, create, chat };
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
    expect(chunks.slice(0, -1).map((chunk) => chunk.usage)).toEqual(Array(20).fill(null));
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
    ['mirostat', 2],
    ['min_tokens', 5],
    ['grammar', 'root ::= "a"'],
    ['samplers', ['top_k', 'dry']],
    ['samplers', ['top_k', 'top_k']],
    ['dry_sequence_breakers', ['']],
    ['response_format', { type: 'yaml' }],
  ])('%s: %j is refused by name', async (param, value) => {
    await expect(server.create({ [param]: value })).rejects.toMatchObject({ status: 400, param });
  });

  test('what is no completion request is refused', async () => {
    const statusOf = async (path, body) =>
      (await fetch(`${server.url}/${path}`, { method: 'POST', body })).status;
    expect(await statusOf('completions', '{')).toBe(400);
    expect(await statusOf('completions', 'null')).toBe(400);
    expect(await statusOf('embeddings', '{}')).toBe(404);
    await expect(server.create({ prompt: 'x'.repeat(1 << 20) })).rejects.toMatchObject({
      status: 413,
    });
    await expect(server.create({ max_tokens: 1e7 })).rejects.toThrow(/at most 10000000 tokens/);
  });

  test('it lists its model', async () => {
    const { data } = await server.client.models.list();
    expect(data).toMatchObject([{ id: (await server.create({})).model, object: 'model' }]);
    expect(await server.client.models.retrieve(data[0].id)).toEqual(data[0]);
  });

  const ONLY_FEW = Object.fromEntries([...Buffer.from('ab:'), 257].map((token) => [token, 100]));
  const byteBreakers = [...Buffer.from('\n:"*')].map((token) => [token]);
  test.each([
    [{ typical_p: 0.3 }, { typicalP: 0.3 }],
    [{ top_n_sigma: 0.3 }, { topNSigma: 0.3 }],
    [{ xtc_probability: 0.5, xtc_threshold: 0.02 }, { xtc: { probability: 0.5, threshold: 0.02 } }],
    [
      { repeat_penalty: 1.02, presence_penalty: 2, frequency_penalty: 0.3 },
      {
        repetitionPenalty: 1.02,
        presencePenalty: 2,
        frequencyPenalty: 0.3,
        penaltyWindow: 64,
        penalizePrompt: true,
      },
    ],
    [
      {
        samplers: ['dry', 'top_p', 'temperature'],
        top_p: 0.8,
        temperature: 2,
        top_k: 1,
        presence_penalty: 2,
      },
      { order: 'llama.cpp', topP: 0.8, temperature: 2 },
    ],
    [{ dry_multiplier: 3 }, { dry: { multiplier: 3, breakers: byteBreakers } }],
    [
      {
        dry_multiplier: 3,
        dry_base: 3,
        dry_allowed_length: 1,
        dry_penalty_last_n: 30,
        dry_sequence_breakers: ['ab', '1:'],
      },
      // Token 257 is ' w1', which ends in the start of a breaker.
      {
        dry: {
          multiplier: 3,
          base: 3,
          allowedLength: 1,
          window: 30,
          breakers: [
            [97, 98],
            [257, 58],
          ],
        },
      },
    ],
  ])("llama-server's %j are the sampler's options", async (fields, options) => {
    const textWith = (chosen) => {
      using sampler = createSampler({ device: 'cpu', vocab: VOCAB, slots: 1 });
      const tokens = [...Buffer.from('ab')];
      sampler.set(0, { ...chosen, seed: 3, bias: ONLY_FEW, prompt: tokens });
      while (tokens.length < 152) tokens.push(sampler.next(logitsOfSequence(tokens)).tokens[0]);
      return textOf(tokens.slice(2));
    };
    const request = { prompt: 'ab', seed: 3, max_tokens: 150, logit_bias: ONLY_FEW };
    const [{ text }] = (await server.create({ ...request, ...fields })).choices;
    expect(text).toBe(textWith(options));
    expect(text).not.toBe(textWith({}));
  });

  describe('chat', () => {
    const turn = (text) => [...Buffer.from(text), END];
    const request = { seed: 8, max_tokens: 12, logit_bias: ONLY_ASCII };

    test("follows the model's template, whole and streamed", async () => {
      const messages = [
        { role: 'developer', content: 'Be brief' },
        {
          role: 'user',
          content: [
            { type: 'text', text: 'Say <end>' },
            { type: 'text', text: '{{ 1 }}' },
          ],
        },
      ];
      // What a message says stays text, also where it spells a special token.
      const prompt = [
        ...turn('system=Be brief'),
        ...turn('user=Say <end>{{ 1 }}'),
        ...Buffer.from('assistant='),
      ];
      const choices = range(2).map((index) => ({
        index,
        message: {
          role: 'assistant',
          content: textOf(referenceTokens({ ...request, prompt }, index)),
        },
        finish_reason: 'length',
      }));
      const wanted = { choices, usage: { prompt_tokens: prompt.length, completion_tokens: 24 } };
      const body = { ...request, messages, n: 2, model: 'tiny', user: 'ignored', tools: [] };
      expect(await server.chat(body)).toMatchObject({ ...wanted, object: 'chat.completion' });
      const stream = server.client.chat.completions.stream({
        ...body,
        stream_options: { include_usage: true },
      });
      expect(await stream.finalChatCompletion()).toMatchObject(wanted);
    });

    test('gives the logprobs that a completion gives', async () => {
      const prompt = [...turn('user=Hi'), ...Buffer.from('assistant=')];
      const [{ logprobs }] = (await server.create({ ...request, prompt, logprobs: 1 })).choices;
      const limit = { max_tokens: null, max_completion_tokens: 12 };
      const { choices } = await server.chat({
        ...request,
        ...limit,
        logprobs: true,
        top_logprobs: 1,
      });
      expect(choices[0].logprobs.content).toMatchObject(
        logprobs.tokens.map((token, i) => ({
          token,
          bytes: [...Buffer.from(token)],
          logprob: logprobs.token_logprobs[i],
          top_logprobs: [{ logprob: Math.max(...Object.values(logprobs.top_logprobs[i])) }],
        })),
      );
    });

    test.each([
      ['messages', []],
      ['messages', [...HELLO, { role: 'system', content: 'The template refuses this' }]],
      ['messages', [{ role: 'user', content: [{ type: 'image_url', image_url: {} }] }]],
      ['tools', [{ type: 'function', function: { name: 'f' } }]],
      ['top_logprobs', 2],
      ['reasoning_effort', 'high'],
    ])('%s: %j is refused by name', async (param, value) => {
      await expect(server.chat({ [param]: value })).rejects.toMatchObject({ status: 400, param });
    });
  });

  describe('response_format', () => {
    const formatOf = (schema) => ({ type: 'json_schema', json_schema: { name: 'answer', schema } });
    const answersTo = async (response_format, more) => {
      const { choices } = await server.chat({ response_format, n: SLOTS, seed: 1, ...more });
      return choices.map(({ message }) => JSON.parse(message.content));
    };

    test('makes every choice follow its schema', async () => {
      const answers = await answersTo(
        formatOf({
          $schema: 'http://json-schema.org/draft-07/schema#',
          type: 'object',
          properties: {
            mood: { enum: ['hé', 'no'] },
            stars: { type: 'integer', minimum: 1, maximum: 5 },
          },
          required: ['mood', 'stars'],
          additionalProperties: false,
        }),
      );
      const wanted = { mood: expect.toBeOneOf(['hé', 'no']), stars: expect.toBeOneOf(range(5, 1)) };
      expect(answers).toEqual(range(SLOTS).map(() => wanted));
    });

    test('json_object allows any object', async () => {
      const logit_bias = { ['"'.charCodeAt(0)]: 12, ['}'.charCodeAt(0)]: 6 };
      const answers = await answersTo({ type: 'json_object' }, { logit_bias });
      expect(answers.map((answer) => answer.constructor)).toEqual(Array(SLOTS).fill(Object));
      expect(answers.flatMap(Object.keys)).not.toEqual([]);
    });

    test.each([
      [{ type: 'nonsense' }, /can't be compiled/],
      [{ type: 'string', pattern: '(?<=a)b' }, /can't be compiled/],
      [{ type: 'array', items: { const: 1 }, minItems: 2, uniqueItems: true }, /duplicate/],
    ])('%j is refused, and the next schema still works', async (schema, pattern) => {
      await expect(answersTo(formatOf(schema))).rejects.toMatchObject({
        status: 400,
        param: 'response_format',
        message: expect.stringMatching(pattern),
      });
      expect(await answersTo(formatOf({ const: 7 }))).toEqual(Array(SLOTS).fill(7));
    });
  });

  test('more requests than slots are served in turn, up to the bound of the queue', async () => {
    const busy = await startServer({ cache: true }, { slots: 16, queue: 24 });
    const requests = range(32).map((seed) => ({ seed, n: seed % 8 ? 1 : 2, max_tokens: 8 }));
    const replies = await Promise.all(requests.map((request) => busy.create(request)));
    expect(replies.map(({ choices }) => choices.at(-1).text)).toEqual(
      requests.map((request) => textOf(referenceTokens(request, request.n - 1))),
    );

    const holder = await busy.create({ ...ENDLESS, n: 16, stream: true });
    // Only one of two fits the queue. It leaves when its client does, and the next can join.
    const queueOne = async (signal) => {
      const both = range(2).map(() => busy.create({ n: 16, max_tokens: 1 }, { signal }));
      await expect(Promise.race(both)).rejects.toMatchObject({ status: 503 });
      return { reply: Promise.any(both) };
    };
    const quitter = new AbortController();
    const first = await queueOne(quitter.signal);
    quitter.abort();
    await expect(first.reply).rejects.toThrow(AggregateError);
    await busy.client.models.list();
    const second = await queueOne();
    holder.controller.abort();
    expect((await second.reply).choices).toHaveLength(16);
  });

  test.skipIf(!hasProc)('a long prompt on a wide vocabulary takes little memory', async () => {
    const request = { prompt: range(4000).map((i) => i % 200), temperature: 0, max_tokens: 3 };
    const wide = await startServer({ cache: true, width: 151_936 });
    expect((await wide.create(request)).choices[0].text).toBe(textOf(referenceTokens(request)));
    const peakKiB = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${wide.pid}/status`, 'utf8'))[1];
    // The logits of all its positions are 2.4 GB.
    expect(peakKiB * 1024).toBeLessThan(1e9);
  });

  test('a model with no cache refuses such a prompt, and one with no template refuses chat', async () => {
    const plain = await startServer({ width: 151_936, files: { tokenizer_config: {} } });
    await expect(plain.create({ prompt: 'x'.repeat(4000) })).rejects.toThrow(/at most 441 tokens/);
    await expect(plain.chat({})).rejects.toThrow(/no chat template/);
  });

  describe.skipIf(!hasProc)('slots', () => {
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
  const [shown] = read('docs/serving.md').match(/(?<=```ts\n)const slot = [^]*?(?=```)/);
  expect(read('examples/openai-server/engine.ts').replaceAll(/^ {4}/gm, '')).toContain(shown);
});
