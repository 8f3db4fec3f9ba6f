"""Lends logits on the GPU to another process, for `device.openShared`.

It prints the handle as JSON. For each line on its input it then makes new logits, and prints each
row's best token. Random numbers stand in for a model.
"""

import json
import sys

import torch

logits = torch.empty(8, 151936, device="cuda")
_, handle, _, offset, *_ = logits.untyped_storage()._share_cuda_()
layout = {"dtype": "float32", "shape": list(logits.shape), "byteOffset": offset}
# PyTorch puts a header of its own before the runtime's 64 bytes.
print(json.dumps({"handle": handle[-64:].hex(), **layout}), flush=True)

for _ in sys.stdin:
    logits.normal_(std=3)
    torch.cuda.synchronize()
    print(json.dumps({"best": logits.argmax(dim=1).tolist()}), flush=True)
