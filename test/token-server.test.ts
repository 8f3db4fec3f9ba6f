import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { afterAll, beforeAll, expect, test, vi } from 'vitest';

import { root } from './support/child.js';

let server, url;

beforeAll(async () => {
  const args = ['build/examples/token-server.js', '--port', '0', '--slots', '4'];
  server = spawn(process.execPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await once(createInterface(server.stdout), 'line');
  url = line.split(' at ')[1];
}, 60_000);
afterAll(() => server.kill());

const post = (body, signal) => fetch(url, { method: 'POST', body: JSON.stringify(body), signal });
const tokensOf = async (body) => (await (await post(body)).text()).trim().split('\n').map(Number);

test('each client of a batch gets the tokens that it would get alone', async () => {
  const requests = [
    { seed: 1, maxTokens: 40, topP: 0.9 },
    { seed: 2, maxTokens: 25, topK: 50, prompt: [4, 5], repetitionPenalty: 1.5 },
    { seed: 3, maxTokens: 60, temperature: 0, frequencyPenalty: 1 },
    { seed: 4, maxTokens: 9, minP: 0.2, order: 'vllm' },
  ];
  const alone = [];
  for (const request of requests) alone.push(await tokensOf(request));
  expect(alone.map((tokens) => new Set(tokens).size)).toEqual(
    requests.map(({ maxTokens }) => expect.toSatisfy((distinct) => distinct > maxTokens / 2)),
  );
  expect(await Promise.all(requests.map(tokensOf))).toEqual(alone);
});

test('a client that leaves frees its slot', async () => {
  const leaving = [0, 1, 2, 3].map(() => new AbortController());
  const streams = await Promise.all(leaving.map(({ signal }) => post({ maxTokens: 1e9 }, signal)));
  expect([...streams, await post({})].map(({ status }) => status)).toEqual([
    200, 200, 200, 200, 503,
  ]);
  leaving[0].abort();
  await vi.waitFor(async () => expect(await tokensOf({ maxTokens: 3 })).toHaveLength(3), 20_000);
  for (const controller of leaving) controller.abort();
});

test('a bad request is told why', async () => {
  await vi.waitFor(
    async () => expect(await (await post({ topP: 7 })).text()).toMatch(/topP must be from 0 to 1/),
    20_000,
  );
  expect((await fetch(url, { method: 'POST', body: '{' })).status).toBe(400);
});
