"""PyTorch as a peer of `hipsort bench`. lib/cli/bench/external-peers.ts gives the protocol."""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import lru_cache, partial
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


def next_with_penalty(requests: list[dict[str, Any]], logits: torch.Tensor) -> Work:
    """It draws by exponential noise, which needs no sums. Its history doesn't grow, as ours does."""
    k, penalty = requests[0]["topK"], requests[0]["repetitionPenalty"]
    prompts = torch.tensor([request["prompt"] for request in requests], device=logits.device)
    logits = logits.view(len(requests), -1)

    def work() -> torch.Tensor:
        seen = logits.gather(-1, prompts)
        penalised = logits.scatter(-1, prompts, torch.where(seen > 0, seen / penalty, seen * penalty))
        best, tokens = torch.topk(penalised, k, sorted=False)
        chances = best.softmax(-1, dtype=torch.float32)
        race = chances / torch.empty_like(chances).exponential_()
        return tokens.gather(-1, race.argmax(-1, keepdim=True))

    return work


def tails_by_group(columns: list[torch.Tensor], size: int) -> Work:
    """It has no grouped quantile, so it sorts by value and then by key, with no wait for the host."""
    keys, x = columns
    ids = torch.arange(size + 1, dtype=keys.dtype, device=x.device)
    tails = torch.tensor([0.5, 0.9, 0.99], dtype=torch.float64, device=x.device)

    def work() -> torch.Tensor:
        values, by_value = torch.sort(x)
        grouped, by_key = torch.sort(keys[by_value], stable=True)
        offsets = torch.searchsorted(grouped, ids)
        at = offsets[:-1, None] + (offsets.diff()[:, None] - 1) * tails
        lower, higher = (values[by_key[end.long()]].double() for end in (at.floor(), at.ceil()))
        return torch.lerp(lower, higher, at.frac())

    return work


def scores(x: torch.Tensor, queries: torch.Tensor, metric: str, **_: object) -> Callable[[], torch.Tensor]:
    """It gets queries in the vectors' dtype, and for cosines both sides normalised beforehand."""
    if metric not in ("dot", "cosine") or not x.is_floating_point():
        raise TypeError(f"no {metric} of {x.dtype}")
    queries = queries.to(x.dtype)
    if metric == "cosine":
        x, queries = (torch.nn.functional.normalize(side, dim=-1) for side in (x, queries))
    return partial(torch.matmul, queries, x.T)


def nearest(x: torch.Tensor, queries: torch.Tensor, k: int, metric: str, **_: object) -> Work:
    score = scores(x, queries, metric)
    return lambda: torch.topk(score(), k)


def unpacked(mask: torch.Tensor) -> torch.Tensor:
    """PyTorch's masks have a byte for each bit."""
    shifts = torch.arange(32, dtype=torch.int32, device=mask.device)
    return (mask.view(torch.int32)[..., None] >> shifts & 1).bool().flatten(-2)


def topk(x: torch.Tensor, k: int, sorted: bool = True, mask: torch.Tensor | None = None) -> Work:
    if mask is None:
        return partial(torch.topk, x, k, sorted=sorted)
    allowed = unpacked(mask)[..., : x.shape[-1]].contiguous()
    return lambda: torch.topk(torch.where(allowed, x, -math.inf), k, sorted=sorted)


def verify(requests: list[dict[str, Any]], logits: torch.Tensor, drafts: torch.Tensor) -> Work:
    k, p = requests[0]["topK"], requests[0]["topP"]
    guesses = drafts.view(logits.shape[0], logits.shape[1] - 1)
    return lambda: (sample(logits, k, p)[:, :-1, 0] == guesses).cumprod(-1).sum(-1)


def token_logprobs(logits: torch.Tensor, tokens: torch.Tensor) -> Work:
    at = tokens.long().view(*logits.shape[:-1], 1)
    return lambda: logits.log_softmax(-1).gather(-1, at)


def sort_pairs(keys: torch.Tensor, values: torch.Tensor) -> object:
    ordered, order = torch.sort(keys)
    return ordered, values.gather(-1, order)


def lexsort(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    order = torch.argsort(second)
    return order.gather(-1, torch.argsort(first.gather(-1, order), stable=True))


def groups(x: torch.Tensor) -> object:
    ordered, order = torch.sort(x, stable=True)
    return order, torch.unique_consecutive(ordered, return_counts=True)


def rank(x: torch.Tensor) -> torch.Tensor:
    ordered, order = torch.sort(x)
    return torch.empty_like(order).scatter_(-1, order, torch.searchsorted(ordered, ordered) + 1)


def sums_by_group(columns: list[torch.Tensor], size: int) -> Work:
    """It takes the keys for indices, and its sums depend on the order of its atomics."""
    keys, x = columns
    return lambda: x.new_zeros(size).index_add_(0, keys, x)


def median(x: torch.Tensor, q: float, method: str) -> list[Work]:
    return [partial(torch.median, x, -1), lambda: torch.sort(x).values[..., (x.shape[-1] - 1) // 2]]


def from_host(call: Callable[..., list[torch.Tensor]]) -> Callable[..., Work]:
    """The input starts in ordinary host memory, and the results end there."""

    def prepare(x: torch.Tensor, *rest: object, devices: object) -> Work:
        on_host = x.cpu()
        return lambda: [result.cpu() for result in call(on_host.to(x.device), *rest)]

    return prepare


def along_rows(call: Callable[..., object]) -> Callable[..., Work]:
    return lambda x, axis=-1: partial(call, x, dim=axis)


def summing(call: Callable[..., object]) -> Callable[..., Work]:
    """Half types are summed into float32, as ours are."""

    def prepare(x: torch.Tensor, axis: int = -1) -> Work:
        is_half = x.dtype in (torch.float16, torch.bfloat16)
        return partial(call, x, dim=axis, dtype=torch.float32 if is_half else None)

    return prepare


def nonzero(mask: torch.Tensor) -> list[Work]:
    """The second way pads its result, as ours does, and so needs no wait for the host."""
    flags = unpacked(mask)
    return [partial(torch.nonzero, flags), partial(torch.nonzero_static, flags, size=len(flags))]


# Each takes an operation's arguments, with its options by keyword, and gives the work to time, or
# several ways of which the fastest counts. A name with a comma is for one variant of a job.
CALLS: dict[str, Callable[..., Work | list[Work]]] = {
    "argmax": along_rows(torch.argmax),
    "argmin": along_rows(torch.argmin),
    "argsort": along_rows(torch.sort),
    "argsortLarge": from_host(lambda x: [torch.argsort(x).int()]),
    "cast": lambda x, dtype: partial(x.to, getattr(torch, dtype)),
    "compare": lambda x, op, value: partial(torch.gt, x, value),
    "cumsum": summing(torch.cumsum),
    "gather": lambda x, indices: partial(torch.gather, x, -1, indices.long()),
    "groupBy": lambda columns: partial(groups, *columns),
    "groupBy, and sums": sums_by_group,
    "groupBy, and three quantiles of 1,000 groups": tails_by_group,
    "lexsort": lambda columns: partial(lexsort, *columns),
    "mean": summing(torch.mean),
    "nearest": nearest,
    "next": lambda requests, x: partial(sample, x, requests[0]["topK"], requests[0]["topP"]),
    "next, k 40, repetition": next_with_penalty,
    "nonzero": nonzero,
    "quantile": lambda x, q: partial(torch.quantile, x, torch.tensor(q).to(x), dim=-1),
    "quantile, median": median,
    "rank": lambda x: partial(rank, x),
    "sample": lambda x, topK, topP, seed: partial(sample, x, topK, topP),
    "scores": scores,
    "searchsorted": lambda x, values: partial(torch.searchsorted, x, values, out_int32=True),
    "sort": along_rows(torch.sort),
    "sortLarge": from_host(lambda x: [torch.sort(x).values]),
    "sortPairs": lambda keys, values: partial(sort_pairs, keys, values),
    "sum": summing(torch.sum),
    "take": lambda x, rows: partial(torch.index_select, x, 0, rows),
    "tokenLogprobs": token_logprobs,
    "topk": topk,
    "topkLarge": from_host(torch.topk),
    "unique": lambda x: partial(torch.unique, x, return_counts=True),
    "upload": lambda x: partial(x.copy_, x.cpu()),
    "verify": verify,
}


@lru_cache(maxsize=2)
def uploaded(file: str, length: int, dtype: str) -> torch.Tensor:
    """Neighbouring jobs share inputs of gigabytes."""
    return torch.from_file(file, size=length, dtype=getattr(torch, dtype)).clone().cuda()


def loaded(value: Any) -> Any:
    """Puts each array on the GPU, from its file. One row is flat, which PyTorch is faster with."""
    if isinstance(value, list):
        return [loaded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "file" not in value:
        return {name: loaded(item) for name, item in value.items()}
    shape = value["shape"]
    flat = uploaded(value["file"], math.prod(shape), value["dtype"])
    return flat if len(shape) == 2 and shape[0] == 1 else flat.view(shape)


def measure(job: dict[str, Any], filler: torch.Tensor) -> float | str:
    call = CALLS.get(f"{job['op']}, {job.get('variant')}") or CALLS.get(job["op"])
    if not call:
        return "-"
    *args, options = loaded(job["args"])
    if "offsets" in options:
        return "- it has no ragged segments"
    ways = call(*args, **options)
    timer = on_host_us if job["clock"] == "host" else partial(on_device_us, filler=filler)
    return min(timer(way, job["runs"]) for way in (ways if isinstance(ways, list) else [ways]))


def main() -> None:
    torch.cuda.set_device(int(sys.argv[1]))
    filler = torch.zeros(64 << 20, device="cuda")
    print(torch.__version__)
    for job in map(json.loads, sys.stdin):
        try:
            print(measure(job, filler))
        except Exception as error:  # Such as a dtype that it lacks. The other jobs still run.
            print("-", repr(error))


if __name__ == "__main__":
    main()
