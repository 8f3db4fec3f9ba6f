"""A small language model with random weights, which lends its logits on the GPU to another process.

It first prints their handle as JSON, for `device.openShared`. Each line on its input is then a JSON
list with the next token of each row, or empty to start anew. It answers when the logits are ready.
torch-logits.ts is the other half.
"""

import json
import sys
import time

import torch

ROWS, VOCAB, HIDDEN = 8, 151936, 256

torch.manual_seed(0)
torch.set_default_device("cuda")
torch.set_grad_enabled(False)
embedding = torch.nn.Embedding(VOCAB, HIDDEN)
cell = torch.nn.GRUCell(HIDDEN, HIDDEN)
head = torch.randn(HIDDEN, VOCAB) * 3 / HIDDEN**0.5

logits = torch.empty(ROWS, VOCAB)
_, handle, _, offset, *_ = logits.untyped_storage()._share_cuda_()
layout = {"dtype": "float32", "shape": list(logits.shape), "byteOffset": offset}
# PyTorch puts a header of its own before the runtime's 64 bytes.
print(json.dumps({"handle": handle[-64:].hex(), **layout}), flush=True)

state = None
for line in sys.stdin:
    start = time.perf_counter()
    if line.strip():
        state = cell(embedding(torch.tensor(json.loads(line))), state)
    else:
        state = cell(embedding(torch.arange(ROWS)))
    torch.matmul(torch.layer_norm(state, [HIDDEN]), head, out=logits)
    # The other process can't see this one's queue, so the logits must be complete before it is told.
    torch.cuda.synchronize()
    model_ms = 1000 * (time.perf_counter() - start)
    print(json.dumps({"modelMs": model_ms}), flush=True)
