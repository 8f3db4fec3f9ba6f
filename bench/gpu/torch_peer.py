"""PyTorch as a peer of `hipsort bench`. lib/cli/bench/external-peers.ts gives the protocol."""

import statistics
import sys
import time
from collections.abc import Callable

import torch

# About a millisecond, in which the host gets the whole run into the queue.
HOLD_CYCLES = 2_000_000


def on_device_us(work: Callable[[], object], runs: int, filler: torch.Tensor) -> float:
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


def on_host_us(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[1:])


def sample(logits: torch.Tensor, k: int) -> torch.Tensor:
    """Top-p 0.9, by two searches: fewer kernels than a mask and torch.multinomial take."""
    best, tokens = torch.topk(logits, k) if k else torch.sort(logits, descending=True)
    sums = best.softmax(-1).cumsum(-1)
    kept = sums.gather(-1, torch.searchsorted(sums, torch.full_like(sums[..., :1], 0.9)))
    return tokens.gather(-1, torch.searchsorted(sums, kept * torch.rand_like(kept)))


def measure(job: str, filler: torch.Tensor) -> float:
    op, dtype, *numbers, path = job.rstrip("\n").split(" ", 7)
    rows, width, k, is_sorted, runs = map(int, numbers)
    host = torch.from_file(path, size=rows * width, dtype=getattr(torch, dtype)).clone()
    x = host.cuda()
    if op == "upload":
        return on_host_us(lambda: x.copy_(host), runs)
    x = x.view(rows, width) if rows > 1 else x
    if op == "topk":
        return on_device_us(lambda: torch.topk(x, k, sorted=bool(is_sorted)), runs, filler)
    if op == "sample":
        return on_device_us(lambda: sample(x, k), runs, filler)
    call = getattr(torch, "sort" if op == "argsort" else op)
    return on_device_us(lambda: call(x, dim=-1), runs, filler)


def main() -> None:
    torch.cuda.set_device(int(sys.argv[1]))
    filler = torch.zeros(64 << 20, device="cuda")
    for job in sys.stdin:
        try:
            print(measure(job, filler))
        except RuntimeError:  # Such as a dtype that PyTorch can't sort.
            print("-")


if __name__ == "__main__":
    main()
