// A PyTorch process runs the model, and this one samples in its GPU memory. Only tokens pass between
// them. It needs a GPU, and a `python3` whose PyTorch can use that.
import { deepStrictEqual } from 'node:assert';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { createSampler, openDevice, quantile, type Device, type Sampler } from 'hipsort';

const STEPS = 200;

const gpu = openDevice('gpu');
const script = fileURLToPath(new URL('../../examples/torch_logits.py', import.meta.url));
const torch = spawn('python3', [script], { stdio: ['pipe', 'pipe', 'inherit'] });
const lines = createInterface(torch.stdout)[Symbol.asyncIterator]();

async function receive<T>(): Promise<T> {
  const { done, value } = await lines.next();
  if (done) throw new Error('The PyTorch process has ended');
  return JSON.parse(value) as T;
}

type Loan = { handle: string; dtype: 'float32'; shape: [number, number]; byteOffset: number };
const { handle, ...layout } = await receive<Loan>();
const [rows, vocab] = layout.shape;
const logits = gpu.openShared(Buffer.from(handle, 'hex'), layout);

/** Gives each step's tokens, and prints the median cost of a step. */
async function generate(
  name: string,
  device: Device,
  draw: (sampler: Sampler) => Promise<Int32Array>,
): Promise<Int32Array[]> {
  using sampler = createSampler({ device, vocab, slots: rows });
  for (let row = 0; row < rows; row++) {
    sampler.set(row, { topK: 50, topP: 0.9, repetitionPenalty: 1.1, seed: row });
  }
  const steps: Int32Array[] = [];
  const times = { model: [] as number[], pipes: [] as number[], sampling: [] as number[] };
  while (steps.length < STEPS) {
    const asked = performance.now();
    torch.stdin.write(steps.length > 0 ? `[${steps.at(-1)!.join()}]\n` : '\n');
    const { modelMs } = await receive<{ modelMs: number }>();
    const ready = performance.now();
    // Once the tokens are here, the logits have been read, and PyTorch may overwrite them.
    steps.push(await draw(sampler));
    times.sampling.push(performance.now() - ready);
    times.pipes.push(ready - asked - modelMs);
    times.model.push(modelMs);
  }
  const medians = Object.entries(times).map(
    ([part, ms]) => `${part} ${(1000 * quantile(Float64Array.from(ms), 0.5)[0]!).toFixed(0)} µs`,
  );
  console.log(`${name}: ${medians.join(', ')}`);
  return steps;
}

console.log(`Each step draws a token for each of ${rows} rows of ${vocab} logits, on ${gpu.name}.`);
const inPlace = await generate('in place', gpu, async (sampler) => {
  using drawn = sampler.next(logits);
  return await drawn.tokens.download();
});

// For comparison, the same requests with the logits brought to the host.
using buffer = gpu.hostBuffer('float32', logits.length);
const onHost = await generate('copied to the CPU', openDevice('cpu'), async (sampler) => {
  await logits.download(buffer.data);
  return sampler.next(buffer.data, { shape: layout.shape }).tokens;
});
deepStrictEqual(onHost, inPlace);
const distinct = new Set(inPlace.flatMap((tokens) => [...tokens])).size;
console.log(`Both ways drew the same ${STEPS * rows} tokens, of which ${distinct} are distinct.`);

// The lender must outlive the loan.
logits.dispose();
gpu.trim();
torch.stdin.end();
