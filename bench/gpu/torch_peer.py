"""PyTorch as a peer of `hipsort bench`. lib/cli/bench/external-peers.ts gives the protocol."""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

# About a millisecond, in which the host gets the whole run into the queue.
HOLD_CYCLES = 2_000_000

Work = Callable[[], object]


def on_device_us(work: Work, runs: int, filler: torch.Tensor) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(runs + 1):
        torch.cuda._sleep(HOLD_CYCLES)
        filler.sum()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000)
    return statistics.median(times[1:])


def on_host_us(work: Work, runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[1:])


def sample(logits: torch.Tensor, k: int, p: float) -> torch.Tensor:
    """Top-p by two searches: fewer kernels than a mask and torch.multinomial take."""
    best, tokens = torch.topk(logits, k) if k else torch.sort(logits, descending=True)
    sums = best.softmax(-1).cumsum(-1)
    kept = sums.gather(-1, torch.searchsorted(sums, torch.full_like(sums[..., :1], p)))
    return tokens.gather(-1, torch.searchsorted(sums, kept * torch.rand_like(kept)))


def scores(x: torch.Tensor, queries: torch.Tensor, metric: str) -> Callable[[], torch.Tensor]:
    """It gets queries in the vectors' dtype, and for cosines both sides normalised beforehand."""
    if metric not in ("dot", "cosine") or not x.is_floating_point():
        raise TypeError(f"no {metric} of {x.dtype}")
    queries = queries.to(x.dtype)
    if metric == "cosine":
        x, queries = (torch.nn.functional.normalize(side, dim=-1) for side in (x, queries))
    return partial(torch.matmul, queries, x.T)


def nearest(x: torch.Tensor, queries: torch.Tensor, k: int, metric: str) -> Work:
    score = scores(x, queries, metric)
    return lambda: torch.topk(score(), k)


def unpacked(mask: torch.Tensor) -> torch.Tensor:
    """PyTorch's masks have a byte for each bit."""
    shifts = torch.arange(32, dtype=torch.int32, device=mask.device)
    return (mask.view(torch.int32)[:, None] >> shifts & 1).bool().flatten()


def along_rows(call: Callable[..., object]) -> Callable[[torch.Tensor], Work]:
    return lambda x: partial(call, x, dim=-1)


# Each takes an operation's arguments, with its options by keyword, and gives the work to time.
CALLS: dict[str, Callable[..., Work]] = {
    "argmax": along_rows(torch.argmax),
    "argmin": along_rows(torch.argmin),
    "argsort": along_rows(torch.sort),
    "cast": lambda x, dtype: partial(x.to, getattr(torch, dtype)),
    "cumsum": along_rows(torch.cumsum),
    "gather": lambda x, indices: partial(torch.gather, x, -1, indices.long()),
    "mean": along_rows(torch.mean),
    "nearest": nearest,
    "nonzero": lambda mask: partial(torch.nonzero, unpacked(mask)),
    "quantile": lambda x, q: partial(torch.quantile, x, torch.tensor(q).to(x), dim=-1),
    "sample": lambda x, topK, topP, seed: partial(sample, x, topK, topP),
    "scores": scores,
    "searchsorted": lambda x, values: partial(torch.searchsorted, x, values, out_int32=True),
    "sort": along_rows(torch.sort),
    "sum": along_rows(torch.sum),
    "take": lambda x, rows: partial(torch.index_select, x, 0, rows),
    "topk": lambda x, k, sorted=True: partial(torch.topk, x, k, sorted=sorted),
    "unique": lambda x: partial(torch.unique, x, return_counts=True),
    "upload": lambda x: partial(x.copy_, x.cpu()),
}


def loaded(value: Any) -> Any:
    """Puts each array on the GPU, from its file. One row is flat, which PyTorch is faster with."""
    if isinstance(value, list):
        return [loaded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "file" not in value:
        return {name: loaded(item) for name, item in value.items()}
    shape, dtype = value["shape"], getattr(torch, value["dtype"])
    flat = torch.from_file(value["file"], size=math.prod(shape), dtype=dtype).clone().cuda()
    return flat if len(shape) == 2 and shape[0] == 1 else flat.view(shape)


def measure(job: dict[str, Any], filler: torch.Tensor) -> float:
    *args, options = loaded(job["args"])
    work = CALLS[job["op"]](*args, **options)
    if job["op"] == "upload":
        return on_host_us(work, job["runs"])
    return on_device_us(work, job["runs"], filler)


def main() -> None:
    torch.cuda.set_device(int(sys.argv[1]))
    filler = torch.zeros(64 << 20, device="cuda")
    print(torch.__version__)
    for job in map(json.loads, sys.stdin):
        try:
            print(measure(job, filler) if job["op"] in CALLS else "-")
        except Exception as error:  # Such as a dtype that it lacks. The other jobs still run.
            print("-", repr(error))


if __name__ == "__main__":
    main()
