// The two halves of the example that samples in a PyTorch process's GPU memory.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { describe, expect, test } from 'vitest';

import { sample } from '../../lib/index.js';
import { root, runNode } from '../support/child.js';
import { gpus } from '../support/devices.js';

const hasTorch =
  gpus.length > 0 &&
  spawnSync('python3', ['-c', 'import torch; assert torch.cuda.is_available()']).status === 0;

/** Runs the Python half, and when its input ends, prints what PyTorch itself finds in the logits. */
const WITH_ARGMAX = `
import runpy
print(runpy.run_path('examples/torch_logits.py')['logits'].argmax(dim=1).tolist())`;

describe.skipIf(!hasTorch)("a PyTorch process's logits", () => {
  test('are read with no copy', async () => {
    const [gpu] = gpus;
    const torch = spawn('python3', ['-c', WITH_ARGMAX], {
      cwd: root,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const exit = once(torch, 'exit');
    const lines = createInterface(torch.stdout)[Symbol.asyncIterator]();
    const receive = async () => JSON.parse((await lines.next()).value);
    const { handle, ...layout } = await receive();
    const { liveBytes } = gpu.memory();
    const best = [];
    {
      using logits = gpu.openShared(Buffer.from(handle, 'hex'), layout);
      expect(gpu.memory().liveBytes).toBe(liveBytes);
      for (const line of ['', '[9,8,7,6,5,4,3,2]']) {
        torch.stdin.write(`${line}\n`);
        await receive();
        using greedy = sample(logits, { temperature: 0 });
        best.push([...greedy.tokens.downloadSync()]);
      }
    }
    torch.stdin.end();
    expect(best[1]).toEqual(await receive());
    expect(best[1]).not.toEqual(best[0]);
    expect(await exit).toEqual([0, null]);
  });

  test('give the same tokens in place as on the CPU', () => {
    expect(runNode(['build/examples/torch-logits.js'])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/the same 1600 tokens, of which 1\d{3} are distinct/),
    });
  });
});
